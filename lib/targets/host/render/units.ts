import { BRAND } from "../../../posture/layout";
import { HOST } from "../host-paths";

/** The nightly check, by unit name. `at` is `HH:MM`. */
export function driftUnits(at: string): Record<string, string> {
  return {
    "horizon_aios_drift.service": `[Unit]
Description=${BRAND} drift check
After=nss-user-lookup.target local-fs.target

[Service]
Type=oneshot
ExecStart=${HOST.command} nightly
SyslogIdentifier=horizon_aios.drift
`,
    "horizon_aios_drift.timer": `[Unit]
Description=${BRAND} nightly drift check

[Timer]
OnCalendar=*-*-* ${at}:00
Persistent=true

[Install]
WantedBy=timers.target
`,
  };
}
