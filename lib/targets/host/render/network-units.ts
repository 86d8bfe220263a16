import { BRAND, type Layout } from "../../../posture/layout";
import { HOST, NETWORK } from "../host-paths";
import { CONFINEMENT, mountOf, noSpecifiers, quotePath, unit } from "./units";

const LOG_SOCKET = `${NETWORK.logUnit}.socket`;
const AT_BOOT = ["WantedBy=multi-user.target"];
const KEPT = ["Restart=always", "RestartSec=1"];

/** Stopping it leaves the rules. The distribution's own unit flushes every table, so ours follows it. */
export function firewallService(): string {
  return unit({
    Unit: [
      `Description=${BRAND} egress rules`,
      ...["After", "PartOf", "ReloadPropagatedFrom"].map((relation) => `${relation}=nftables.service`),
      "After=netfilter-persistent.service firewalld.service",
      "Before=systemd-user-sessions.service cron.service crond.service atd.service",
    ],
    Service: [
      "Type=oneshot",
      "RemainAfterExit=yes",
      `ExecStart=nft -f ${NETWORK.rules}`,
      `ExecReload=nft -f ${NETWORK.rules}`,
    ],
    Install: ["WantedBy=multi-user.target nftables.service"],
  });
}

function proxying(description: string, user: string, service: readonly string[]): string {
  return unit({
    Unit: [
      `Description=${BRAND} ${description}`,
      `Requires=${LOG_SOCKET}`,
      "Wants=network-online.target",
      `After=${LOG_SOCKET} network-online.target`,
      "StartLimitIntervalSec=0",
    ],
    Service: [
      ...["Type=notify", "NotifyAccess=all", `User=${user}`, ...service, ...KEPT, "LimitNOFILE=16384", "LimitCORE=0"],
      ...CONFINEMENT,
      ...[
        "CapabilityBoundingSet=",
        "PrivateTmp=yes",
        "ProtectProc=invisible",
        "RestrictNamespaces=yes",
        "RestrictSUIDSGID=yes",
      ],
      ...[
        "RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX",
        "SystemCallFilter=@system-service",
        "SystemCallErrorNumber=EPERM",
      ],
    ],
    Install: AT_BOOT,
  });
}

/** Each Squid needs a name of its own for its shared memory. */
export function proxyService(index: number, config: string): string {
  return proxying("egress proxy", NETWORK.proxyUser, [
    `ExecStart=squid -N -d 0 -n horizonaios${index} -f ${config}`,
    // It has nothing to save, and would take seconds to say so.
    "KillSignal=SIGKILL",
    "SuccessExitStatus=SIGKILL",
    "TemporaryFileSystem=/dev/shm:mode=1777",
    `ReadWritePaths=${NETWORK.log}`,
    "SyslogIdentifier=horizon_aios.proxy",
  ]);
}

/** On a reload the old process finishes its requests, and the new one takes over its sockets. */
export function gatewayService(): string {
  return proxying("API gateway", NETWORK.gatewayUser, [
    `ExecStart=haproxy -Ws -f ${NETWORK.gateway}`,
    `ExecReload=haproxy -c -q -f ${NETWORK.gateway}`,
    "ExecReload=kill -USR2 $MAINPID",
    "KillMode=mixed",
    "SuccessExitStatus=143",
    `StandardOutput=file:${NETWORK.log}`,
    "StandardError=journal",
    "SyslogIdentifier=horizon_aios.gateway",
  ]);
}

/** systemd holds the pipe open, so no line is lost while its reader restarts. */
export function logSocket(): string {
  return unit({
    Unit: [`Description=${BRAND} pipe of the network log`],
    Socket: [
      `ListenFIFO=${NETWORK.log}`,
      `SocketGroup=${NETWORK.proxyUser}`,
      "SocketMode=0660",
      "PipeSize=1M",
      "RemoveOnStop=yes",
    ],
  });
}

export function logService({ root, logs }: Layout): string {
  return unit({
    Unit: [
      `Description=${BRAND} network log`,
      `Requires=${LOG_SOCKET}`,
      `After=${LOG_SOCKET}`,
      mountOf(root),
      "StartLimitIntervalSec=0",
    ],
    Service: [
      ...[`ExecStart=${HOST.command} network-log`, "StandardInput=socket", "StandardOutput=journal", ...KEPT],
      ...CONFINEMENT,
      ...["CapabilityBoundingSet=CAP_DAC_READ_SEARCH", "RestrictAddressFamilies=AF_UNIX", "PrivateTmp=yes"],
      noSpecifiers(`ReadWritePaths=${quotePath(logs)}`),
      "SyslogIdentifier=horizon_aios.network_log",
    ],
    Install: AT_BOOT,
  });
}
