/** What we keep outside the install's root. */
const CONFIG = "/etc/horizon_aios";

export const HOST = {
  config: CONFIG,
  /** Names the root, so that a second install is noticed. */
  pointer: `${CONFIG}/root`,
  params: `${CONFIG}/params.json`,
  secrets: `${CONFIG}/secrets`,
  environments: `${CONFIG}/env`,
  profile: "/etc/profile.d/horizon_aios.sh",
  units: "/etc/systemd/system",
  /** A link to the installed script, so that units and operators need not know the root. */
  command: "/usr/local/sbin/horizon_aios",
} as const;

export const SCRIPT_NAME = "horizon_aios_provision.sh";
