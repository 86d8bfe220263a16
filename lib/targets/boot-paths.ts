/** What first-boot data leaves on a VM. Frozen, since a VM's data is never renewed. */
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
