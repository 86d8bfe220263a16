/** Our configuration outside the install's root. */
const CONFIG = "/etc/horizon_aios";

export const HOST = {
  /** The runtime as V8 has compiled it, which saves each later run that work. */
  compiled: "/run/horizon_aios/compiled",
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

/** What a job's lines are labelled with, in the journal and in `logs`. */
export const jobIdentifier = (brain: string, job: string): string => `horizon_aios.job.${brain}.${job}`;

/** While a run lasts, this holds the pipes of its output and the files that it is given. */
export const runFolder = (brain: string, job: string): string => `/run/horizon_aios_runs/${brain}-${job}`;

/** Starts the jobs whose triggers wait. */
export const TRIGGERS_UNIT = "horizon_aios_triggers.service";

/** Root's service that starts, resumes and records a long task. The task itself runs in its `jobUnit`. */
export function keeperUnit(brain: string, task: string): string {
  return `horizon_aios_task-${brain}-${task}.service`;
}

/** The timer and service that start a failing daemon again, without their suffix. */
export const retryUnit = (jobUnit: string): string => jobUnit.replace("_job-", "_retry-");

/** logind puts a login there too, so one cgroup holds all of a brain's processes. */
export const sliceOf = (uid: number): string => `user-${uid}.slice`;

export const LIMITED = {
  /** Has a file for each brain with a slice, which holds its uid. */
  folder: `${CONFIG}/limits`,
  /** PAM runs it at each login. */
  join: `${CONFIG}/join-slice.sh`,
} as const;

/** With `UID.conf`, the file with which pam_limits refuses a suspended brain's logins. */
export const LOGIN_BAN = "/etc/security/limits.d/horizon_aios-";

/** With no job, the launcher of interactive runs. */
export function launcherPath(brain: string, job?: string): string {
  return `${HOST.launchers}/${job === undefined ? brain : `${brain}-${job}`}.sh`;
}

/** The prefix of the names of a brain's interactive units. */
export function sessionUnits(brain: string): string {
  return `horizon_aios_session-${brain}-`;
}

/** With no brain, the humans' kit. That cannot clash, as a brain's name has no capitals. */
export function kitPath(brain?: string): string {
  return `${HOST.kits}/${brain ?? "Humans"}`;
}

const NETWORK_FOLDER = `${CONFIG}/network`;

/** The firewall, the proxies and their log. */
export const NETWORK = {
  folder: NETWORK_FOLDER,
  table: "inet horizon_aios",
  rules: `${NETWORK_FOLDER}/firewall.nft`,
  /** A copy of the table that only the firewall's service can change or flush. */
  guardTable: "inet horizon_aios_guard",
  /** Counts each brain's connections. The firewall's service owns this table too. */
  capsTable: "inet horizon_aios_caps",
  /** Defines `guardTable` and `capsTable`. */
  guardRules: `${NETWORK_FOLDER}/guard.nft`,
  /** Tells the service to load `guardRules`, and waits until it has. */
  loadGuard: `${NETWORK_FOLDER}/load-guard.sh`,
  /** The pipe from which the service's nft reads. */
  guardPipe: "/run/horizon_aios_firewall/commands",
  nftablesDropIn: `${HOST.units}/nftables.service.d/horizon_aios.conf`,
  /** Fails unless the named brain's rules are loaded. */
  check: `${NETWORK_FOLDER}/check.sh`,
  /** Gateway tokens derive from it, so they stay the same when an API key is rotated. */
  seed: `${NETWORK_FOLDER}/seed`,
  gateway: `${NETWORK_FOLDER}/gateway.cfg`,
  /** The gateway's connections, as a filter for ss. */
  gatewayFilter: `${NETWORK_FOLDER}/gateway.filter`,
  log: "/run/horizon_aios_network.fifo",
  address: "127.0.0.1",
  firewallUnit: "horizon_aios_firewall.service",
  gatewayUnit: "horizon_aios_gateway.service",
  /** With `.socket` and `.service`. */
  logUnit: "horizon_aios_network_log",
  proxyUser: "horizon_aios_proxy",
  gatewayUser: "horizon_aios_gateway",
} as const;

const RELAY_RUN = "/run/horizon_aios_relay";

export const RELAY = {
  unit: "horizon_aios_relay.service",
  /** With `.path` and `.service`. */
  alertUnit: "horizon_aios_budget_alerts",
  program: `${NETWORK_FOLDER}/relay.js`,
  config: `${NETWORK_FOLDER}/relay.json`,
  /** As the relay sees them. `usage` is a mount of the install's folder. */
  paths: {
    socket: `${RELAY_RUN}/socket`,
    gatewaySocket: "/run/horizon_aios_gateway/socket",
    usage: `${RELAY_RUN}/usage`,
    alert: `${RELAY_RUN}/alert`,
  },
} as const;

/** Above the ports that Linux gives to outgoing connections. */
export const PORTS = { proxy: [61_000, 62_999], gateway: [63_000, 64_999], probe: [65_100, 65_535] } as const;

/** How many connections a brain may have open to its proxy, and how many to its API grants together. */
export const CONNECTION_CAP = 512;

/** The SO_MARK of the proof's sockets, which only root can set. It exempts them from the cap, and from nothing else. */
export const PROBE_MARK = 0x68697a6e;

/** A DNS query through one of these leaves the host under another account, which bypasses the egress limit. */
export const RESOLVER_SOCKETS = [
  "/run/systemd/resolve/io.systemd.Resolve",
  "/run/nscd/socket",
  "/run/avahi-daemon/socket",
];

/** The files that first-boot data writes. These paths must not change, since a VM's boot data is never updated. */
const FOLDER = "/etc/horizon_aios_boot";

export const BOOT = {
  /** Mounts the disk and guards the cloud identity. Every apply runs it first. */
  ready: `${FOLDER}/ready`,
  fetch: `${FOLDER}/fetch`,
  /** Holds the device's path. */
  disk: `${FOLDER}/disk`,
  rules: `${FOLDER}/metadata.nft`,
  hostKey: "/etc/ssh/horizon_aios_host_key",
  sshd: "/etc/ssh/sshd_config.d/00-horizon_aios_host_key.conf",
} as const;

/** The account that an engine logs in as. */
export const DEPLOY_USER = "horizon_aios_deploy";
