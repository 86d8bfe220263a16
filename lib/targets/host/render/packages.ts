import type { Model } from "../../../model/model";
import { usesNetwork } from "../../../network/brain-network";
import { BRAND } from "../../../posture/layout";
import type { Requirement } from "../../../workspace/programs";

const when = (condition: boolean, item: Requirement): Requirement[] => (condition ? [item] : []);
export const GIT_REQUIREMENT: Requirement = ["git", "git ca-certificates", "git-core"];

/** What the reconciler needs anywhere, and to reach these repositories. */
export function baseRequirements(repositories: readonly { deployKey?: string }[], needsGit: boolean): Requirement[] {
  return [
    ["node", "nodejs", "nodejs"],
    ["setfacl", "acl", "acl"],
    ["useradd", "passwd", "shadow-utils"],
    ["setpriv", "util-linux", "util-linux"],
    ["tar", "tar", "tar"],
    ...when(needsGit || repositories.length > 0, GIT_REQUIREMENT),
    ...when(
      repositories.some(({ deployKey }) => deployKey !== undefined),
      ["ssh", "openssh-client", "openssh-clients"],
    ),
  ];
}

export function hostRequirements({ source, projects, brains }: Model): Requirement[] {
  const repositories = [source ?? [], projects].flat().filter(({ git }) => git !== undefined);
  return [
    ...baseRequirements(
      repositories,
      brains.some(({ grants }) => grants.length > 0),
    ),
    ...when(
      brains.some(({ operators }) => operators.length > 0),
      ["sudo", "sudo", "sudo"],
    ),
    ...when(
      brains.some(({ tasks }) => Object.keys(tasks).length > 0),
      ["chattr", "e2fsprogs", "e2fsprogs"],
    ),
    ...when(brains.some(usesNetwork), ["nft", "nftables", "nftables"]),
    ...when(
      brains.some(({ egress }) => egress),
      ["squid", "squid", "squid"],
    ),
    ...when(
      brains.some(({ apis }) => apis.length > 0),
      ["haproxy", "haproxy ca-certificates", "haproxy"],
    ),
  ];
}

/** apt takes any other name for a pattern or an alias, and installs what we could never remove. */
const requireReal = (name: string): string =>
  `    apt-cache show ${name} 2>/dev/null | grep -qxF 'Package: ${name}' || stop "apt knows no package ${name}. Fix: give a real package's exact name."\n`;

/** Shell that installs what is missing, and `packages`. `first` runs only before that, and may `stop` or `need` more. */
export function installMissing(
  requirements: readonly Requirement[],
  first: string,
  packages: readonly string[] = [],
): string {
  const always = packages.map((name) => ` ${name}`).join("");
  return `stop() { echo "${BRAND}: $1" >&2; exit 1; }

apt='${always}' dnf='${always}'
need() { command -v "$1" >/dev/null || { apt="$apt $2" dnf="$dnf $3"; }; }
${requirements.map(needLine).join("\n")}
if [ -n "$apt" ]; then
  ${first}
  [ "$(id -u)" = 0 ] || stop "installing$apt needs root. Fix: run this with sudo."
  if command -v apt-get >/dev/null; then
    # A new VM may still be running its own first update.
    for _ in 1 2 3 4 5 6; do apt-get update -qq >&2 </dev/null && break; sleep 5; done
${packages.map(requireReal).join("")}    # Debian would start its own unit of each, and Squid's listens on every address.
    for daemon in squid haproxy; do
      case "$apt " in *" $daemon "*) apt-cache show $daemon >/dev/null 2>&1 && systemctl -q mask $daemon.service 2>/dev/null || true ;; esac
    done
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 $apt \\
      >&2 </dev/null || stop "apt-get could not install$apt. Fix: install them on the host."
  elif command -v dnf >/dev/null; then
    # shellcheck disable=SC2086
    dnf install -q -y $dnf >&2 </dev/null || stop "dnf could not install$dnf. Fix: install them on the host."
  else
    stop "this host has neither apt-get nor dnf. Fix: install$apt on it."
  fi
fi
`;
}

export function needLine([name, apt, dnf]: Requirement): string {
  return `need ${name} '${apt}' '${dnf}'`;
}
