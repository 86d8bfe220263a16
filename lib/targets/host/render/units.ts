import { unique } from "../../../model/collections";
import { type BrainModel, type JobModel, secretUsesOf } from "../../../model/model";
import { BRAND, type Layout, taskFolder, workspaceOf } from "../../../posture/layout";
import { HOST, jobUnit, keeperUnit, launcherOf, NETWORK, RESOLVER_SOCKETS } from "../host-paths";

/* Users' text never enters a unit: it is in the launchers. Only paths do, quoted. */

type Sections = Record<string, readonly (string | false | undefined)[]>;

export function unit(sections: Sections): string {
  const texts = Object.entries(sections).map(([name, lines]) => [`[${name}]`, ...lines.filter(Boolean), ""].join("\n"));
  return texts.join("\n");
}

/** systemd cannot spell a control character in a path, so such a path becomes the folder above it. */
export function quotePath(path: string): string {
  return `"${path.replace(/\/[^/]*\p{Cc}.*$/su, "").replace(/["\\]/g, "\\$&") || "/"}"`;
}

export const noSpecifiers = (line: string): string => line.replaceAll("%", "%%");
export const mountOf = (root: string): string => noSpecifiers(`RequiresMountsFor=${quotePath(`${root}/brains`)}`);

export const CONFINEMENT = [
  ...["NoNewPrivileges=yes", "ProtectSystem=strict", "ProtectHome=read-only", "PrivateDevices=yes"],
  ...["ProtectKernelTunables=yes", "ProtectKernelModules=yes", "ProtectKernelLogs=yes", "ProtectControlGroups=yes"],
  ...["LockPersonality=yes", "RestrictRealtime=yes"],
];

/** How a brain's jobs and interactive runs are confined, on top of its account. */
export function sandboxOf(root: string, brain: BrainModel, job?: JobModel): string[] {
  const writable = [
    workspaceOf(root, brain.name),
    ...brain.grants.filter(({ access }) => access === "write").map(({ path }) => path),
    ...Object.keys(brain.tasks).map((task) => taskFolder(root, brain.name, task)),
  ];
  return [
    `User=${brain.name}`,
    ...CONFINEMENT,
    ...["CapabilityBoundingSet=", "PrivateTmp=yes", "ProtectProc=invisible", "UMask=0077"],
    // ProtectSystem leaves /run as it is, and anybody may write this part of it.
    "ReadOnlyPaths=-/run/lock",
    ...writable.map((path) => `ReadWritePaths=${quotePath(path).replace('"', '"-')}`),
    ...unique(secretUsesOf(brain, job).map(({ secret }) => `LoadCredential=${secret}:${HOST.secrets}/${secret}`)),
    ...(brain.egress
      ? [
          `ExecStartPre=+/bin/sh ${NETWORK.check} ${brain.name}`,
          `InaccessiblePaths=${[...RESOLVER_SOCKETS, "/run/dbus/system_bus_socket"].map((path) => `-${path}`).join(" ")}`,
        ]
      : []),
  ];
}

/** `after` are the units that serve the brain's network. */
export function jobService(root: string, brain: BrainModel, job: JobModel, after: readonly string[]): string {
  const { restarts, timeoutSeconds } = job.timing;
  const { memory, cpus, tasks } = job.resources;
  const isOneshot = !restarts && !job.task;
  // "+" runs the hook as root, where the brain can neither skip nor forge its record.
  const hook = (name: string): string => `+${HOST.command} ${name} ${brain.name} ${job.name}`;
  return unit({
    Unit: [
      `Description=${BRAND} job ${job.name} of the brain ${brain.name}`,
      "Wants=network-online.target",
      ["After=network-online.target nss-user-lookup.target", ...after].join(" "),
      mountOf(root),
      "StartLimitIntervalSec=0",
      // A long task never runs without its keeper, which also writes its records.
      job.task && `BindsTo=${keeperUnit(brain.name, job.name)}`,
    ],
    Service: [
      // As a oneshot, a long task would keep the boot from finishing. It remains until its keeper has read its status.
      isOneshot ? "Type=oneshot" : "Type=exec",
      job.task && "RemainAfterExit=yes",
      ...(restarts ? ["Restart=always", "RestartSec=5"] : []),
      timeoutSeconds !== undefined && `${isOneshot ? "TimeoutStartSec" : "RuntimeMaxSec"}=${timeoutSeconds}`,
      !job.task && `ExecStartPre=${hook("job-started")}`,
      `ExecStart=/bin/sh ${launcherOf(brain.name, job.name)}`,
      !job.task && `ExecStopPost=${hook("job-finished")}`,
      "KillMode=control-group",
      "TimeoutStopSec=20",
      `SyslogIdentifier=horizon_aios.job.${brain.name}.${job.name}`,
      ...sandboxOf(root, brain, job).map(noSpecifiers),
      `MemoryMax=${memory}`,
      `TasksMax=${tasks}`,
      cpus !== undefined && `CPUQuota=${Math.round(cpus * 100)}%`,
    ],
    ...(restarts && { Install: ["WantedBy=multi-user.target"] }),
  });
}

/** It stays active once the task has ended, so that an apply finds nothing to start. */
export function keeperService(root: string, brain: string, task: string): string {
  return unit({
    Unit: [
      `Description=${BRAND} keeper of the long task ${task} of the brain ${brain}`,
      "Wants=network-online.target",
      "After=network-online.target nss-user-lookup.target",
      mountOf(root),
      "StartLimitIntervalSec=0",
    ],
    Service: [
      ...["Type=exec", "RemainAfterExit=yes", "Restart=on-failure", "RestartSec=2"],
      `ExecStart=${HOST.command} keep-task ${brain} ${task}`,
      `SyslogIdentifier=horizon_aios.task.${brain}.${task}`,
    ],
    Install: ["WantedBy=multi-user.target"],
  });
}

export function jobTimer(brain: BrainModel, { name, timing, timeZone, catchUp }: JobModel): string {
  return unit({
    Unit: [`Description=${BRAND} schedule of ${jobUnit(brain.name, name)}`],
    Timer: [
      ...timing.calendar.map((event) => `OnCalendar=${event}${timeZone === undefined ? "" : ` ${timeZone}`}`),
      "AccuracySec=1s",
      `RandomizedDelaySec=${timing.jitterSeconds}`,
      `Persistent=${catchUp}`,
    ],
    Install: ["WantedBy=timers.target"],
  });
}

export function monitorService({ root, logs }: Layout): string {
  return unit({
    Unit: [
      `Description=${BRAND} audit monitor`,
      mountOf(root),
      "Before=systemd-user-sessions.service",
      "StartLimitIntervalSec=0",
    ],
    Service: [
      ...["Type=notify", "NotifyAccess=all", `ExecStart=${HOST.command} monitor`, "Restart=always", "RestartSec=2"],
      ...["TimeoutStartSec=600", "SyslogIdentifier=horizon_aios.monitor"],
      ...CONFINEMENT,
      ...["CapabilityBoundingSet=CAP_DAC_READ_SEARCH", "RestrictAddressFamilies=AF_UNIX", "RestrictNamespaces=yes"],
      ...["RestrictSUIDSGID=yes", "SystemCallFilter=@system-service @pkey", "SystemCallErrorNumber=EPERM"],
      "SystemCallArchitectures=native",
      noSpecifiers(`ReadWritePaths=${quotePath(logs)}`),
      // Where sh is bash, it keeps the script's here-documents in TMPDIR.
      ...[
        "RuntimeDirectory=horizon_aios_monitor",
        "RuntimeDirectoryMode=0700",
        "Environment=TMPDIR=/run/horizon_aios_monitor",
      ],
    ],
    Install: ["WantedBy=multi-user.target", "Alias=aios-monitor.service"],
  });
}

/** A command of the host script, run each day at `HH:MM`. */
export function dailyUnits(
  name: string,
  command: string,
  description: string,
  at: string,
  root: string,
): [service: string, timer: string] {
  return [
    unit({
      Unit: [`Description=${BRAND} ${description}`, "After=nss-user-lookup.target", mountOf(root)],
      Service: ["Type=oneshot", `ExecStart=${HOST.command} ${command}`, `SyslogIdentifier=horizon_aios.${name}`],
    }),
    unit({
      Unit: [`Description=${BRAND} daily ${description}`],
      Timer: [`OnCalendar=*-*-* ${at}:00`, "Persistent=true"],
      Install: ["WantedBy=timers.target"],
    }),
  ];
}
