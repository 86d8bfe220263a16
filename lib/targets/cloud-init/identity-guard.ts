import { BRAND } from "../../posture/layout";
import { BOOT } from "../boot-paths";
import { HOST } from "../host/host-paths";

const TABLE = "inet horizon_aios_metadata";
export const GUARD_UNIT = "horizon_aios_metadata.service";

/** The metadata service of all three clouds, and Azure's host agent; then those of AWS and Google on IPv6. */
const ADDRESSES = { ip: ["169.254.169.254", "168.63.129.16"], ip6: ["fd00:ec2::254", "fd20:ce::254"] };

/** It goes by uid range, so that it needs no roster. Google and Azure serve DNS at these addresses. */
const RULES = `# ${BRAND}: only system accounts reach the VM's cloud identity and boot data.
add table ${TABLE}
delete table ${TABLE}
table ${TABLE} {
  chain output {
    type filter hook output priority filter; policy accept;
${Object.entries(ADDRESSES)
  .map(
    ([family, all]) =>
      `    meta skuid >= 1000 ${family} daddr { ${all.join(", ")} } tcp dport != 53 reject with tcp reset`,
  )
  .join("\n")}
  }
}
`;

/** The distribution's own unit flushes every table. */
const UNIT = `[Unit]
Description=${BRAND} guard of the cloud identity
After=nftables.service
PartOf=nftables.service
Before=systemd-user-sessions.service cron.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft -f ${BOOT.rules}

[Install]
WantedBy=multi-user.target
`;

const BEFORE_EACH_RUN = `# ${BRAND}: no brain starts without this rule.
[Service]
ExecStartPre=+nft -f ${BOOT.rules}
`;

/** By path. systemd applies a folder named after a prefix to every unit with that prefix. */
export const GUARD_FILES: Readonly<Record<string, string>> = {
  [BOOT.rules]: RULES,
  [`${HOST.units}/${GUARD_UNIT}`]: UNIT,
  [`${HOST.units}/horizon_aios_job-.service.d/metadata.conf`]: BEFORE_EACH_RUN,
  [`${HOST.units}/horizon_aios_session-.service.d/metadata.conf`]: BEFORE_EACH_RUN,
};
