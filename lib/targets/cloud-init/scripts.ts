import { quote } from "shlex";
import { BRAND } from "../../posture/layout";
import { BOOT } from "../boot-paths";
import { installMissing } from "../host/render/packages";
import { GUARD_UNIT } from "./identity-guard";

/** An engine attaches the disk once the VM runs. */
const DISK_WAIT_SECONDS = 300;

function fstabPath(path: string): string {
  return path.replaceAll("\\", "\\134").replaceAll(" ", "\\040");
}

/** Safe to run at any time: it formats only a disk with no signature, and hides no files. */
export function readyScript(root: string): string {
  return `#!/bin/sh
# ${BRAND}: prepares this VM. The first boot runs it, and so does each apply.
set -eu
umask 022
exec 9<${BOOT.ready}
flock 9
${installMissing(
  [
    ["nft", "nftables", "nftables"],
    ["mkfs.ext4", "e2fsprogs", "e2fsprogs"],
  ],
  "",
)}
nft -f ${BOOT.rules}
systemctl -q is-enabled ${GUARD_UNIT} || systemctl -q enable --now ${GUARD_UNIT}

root=${quote(root)}
if [ -e ${BOOT.disk} ] && ! mountpoint -q "$root"; then
  disk=$(cat ${BOOT.disk})
  for _ in $(seq ${DISK_WAIT_SECONDS}); do [ -b "$disk" ] && break; sleep 1; done
  [ -b "$disk" ] || stop "the brains' disk $disk is not attached. Fix: attach it, and apply again."
  mkdir -p "$root"
  [ -z "$(ls -A "$root")" ] || stop "$root holds files that the disk would hide. Fix: move them away."
  signatures=$(wipefs --no-act "$disk")
  [ -n "$signatures" ] || mkfs.ext4 -q -L horizon_aios "$disk"
  mount "$disk" "$root" || stop "$disk holds something that cannot be mounted. Fix: attach a blank disk, or ours."
fi
if [ -e ${BOOT.disk} ] && ! findmnt --fstab --mountpoint "$root" >/dev/null; then
  uuid=$(findmnt --noheadings --output SOURCE --mountpoint "$root" | xargs blkid -p -o value -s UUID) ||
    stop "what is mounted at $root is not a disk. Fix: unmount it, and apply again."
  printf '\\nUUID=%s %s auto defaults,nofail 0 2\\n' "$uuid" ${quote(fstabPath(root))} >>/etc/fstab
  systemctl daemon-reload
fi
`;
}

export interface ScriptSource {
  readonly url: string;
  readonly sha256: string;
}

export function fetchScript({ url, sha256 }: ScriptSource): string {
  return `#!/bin/sh
# ${BRAND}: fetches the host script and applies it. Only the first boot runs it.
set -eu
${installMissing([["curl", "curl ca-certificates", "curl"]], "")}
script=$(mktemp)
trap 'rm -f "$script"' EXIT
curl --fail --silent --show-error --location --globoff --retry 10 --retry-connrefused --output "$script" ${quote(url)} ||
  stop "the host script could not be fetched. Fix: publish it, and run ${BOOT.fetch}."
echo "${sha256}  $script" | sha256sum --check --status ||
  stop "the host script is not the one that this VM's data names, and was not run. Fix: publish that one, and run ${BOOT.fetch}."
sh "$script" apply
`;
}
