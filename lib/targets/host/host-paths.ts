/** What we keep outside the install's root. */
const CONFIG = "/etc/horizon_aios";

export const HOST = {
  config: CONFIG,
  /** Names the root, so that a second install is noticed. */
  pointer: `${CONFIG}/root`,
  params: `${CONFIG}/params.json`,
  secrets: `${CONFIG}/secrets`,
  environments: `${CONFIG}/env`,
  launchers: `${CONFIG}/launchers`,
  kits: `${CONFIG}/kits`,
  sshKeys: `${CONFIG}/ssh`,
  shippers: `${CONFIG}/shippers`,
  /** A link to the logs, so that shippers' configurations need not quote the root. */
  logs: "/var/log/horizon_aios",
  sshd: "/etc/ssh/sshd_config.d/horizon_aios.conf",
  sudoers: "/etc/sudoers.d/horizon_aios",
  polkit: "/etc/polkit-1/rules.d/40-horizon_aios.rules",
  auditRules: "/etc/audit/rules.d/horizon_aios.rules",
  /** What operators run. It calls `command` through sudo. */
  operatorCommand: "/usr/local/bin/horizon-aios",
  profile: "/etc/profile.d/horizon_aios.sh",
  units: "/etc/systemd/system",
  /** A link to the installed script, so that units and operators need not know the root. */
  command: "/usr/local/sbin/horizon_aios",
} as const;

export const SCRIPT_NAME = "horizon_aios_provision.sh";

export const MONITOR_UNIT = "horizon_aios_monitor.service";

/** Debian's, then Red Hat's. */
export const CRON_SPOOLS = ["/var/spool/cron/crontabs", "/var/spool/cron"];
export const LINGER = "/var/lib/systemd/linger";

/** Without `.service` or `.timer`. A brain's name has no dash, so no two jobs share one. */
export function jobUnit(brain: string, job: string): string {
  return `horizon_aios_job-${brain}-${job}`;
}

/** Root's service that sees a long task through. The task itself runs in its `jobUnit`. */
export function keeperUnit(brain: string, task: string): string {
  return `horizon_aios_task-${brain}-${task}.service`;
}

/** With no job, the launcher of interactive runs. */
export function launcherOf(brain: string, job?: string): string {
  return `${HOST.launchers}/${job === undefined ? brain : `${brain}-${job}`}.sh`;
}

/** The start of the names of a brain's interactive units. */
export function sessionUnits(brain: string): string {
  return `horizon_aios_session-${brain}-`;
}

/** With no brain, the humans' kit. No brain has a capital in its name. */
export function kitOf(brain?: string): string {
  return `${HOST.kits}/${brain ?? "Humans"}`;
}

const NETWORK_FOLDER = `${CONFIG}/network`;

/** The firewall, the proxies and their log. */
export const NETWORK = {
  folder: NETWORK_FOLDER,
  table: "inet horizon_aios",
  rules: `${NETWORK_FOLDER}/firewall.nft`,
  /** Fails unless the named brain's rules are loaded. */
  check: `${NETWORK_FOLDER}/check.sh`,
  /** Tokens derive from it, so that they outlast a key's rotation. */
  seed: `${NETWORK_FOLDER}/seed`,
  gateway: `${NETWORK_FOLDER}/gateway.cfg`,
  log: "/run/horizon_aios_network.fifo",
  address: "127.0.0.1",
  firewallUnit: "horizon_aios_firewall.service",
  gatewayUnit: "horizon_aios_gateway.service",
  /** With `.socket` and `.service`. */
  logUnit: "horizon_aios_network_log",
  proxyUser: "horizon_aios_proxy",
  gatewayUser: "horizon_aios_gateway",
} as const;

/** Above the ports that Linux gives to outgoing connections. */
export const PORTS = { proxy: [61_000, 62_999], gateway: [63_000, 64_999], probe: [65_100, 65_535] } as const;

/** A query through one of these leaves the host under another account. */
export const RESOLVER_SOCKETS = [
  "/run/systemd/resolve/io.systemd.Resolve",
  "/run/nscd/socket",
  "/run/avahi-daemon/socket",
];
