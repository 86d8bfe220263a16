import type { Model } from "../../../model/model";
import { BRAND } from "../../../posture/layout";

/** In ES5, so that a Node that is too old can still say so. */
const LOADER = `
if (parseInt(process.versions.node, 10) < 18) {
  console.error("${BRAND}: this host has Node " + process.version + ". Fix: install Node 18 or later on it.");
  process.exit(1);
}
var read = require("fs").readFileSync, program = read(3, "utf8"), loaded = {};
require("vm").compileFunction(program, ["module", "require"], { filename: "horizon_aios_runtime.js" })(loaded, require);
loaded.exports.main(program, JSON.parse(read(4, "utf8")), process.argv.slice(1));
`;

/** A program that the runtime calls, with its package for apt and for dnf. */
type Requirement = [program: string, apt: string, dnf: string];

function requirements(model: Model): Requirement[] {
  const clones = [model.source, ...model.projects].filter((one) => one?.git !== undefined);
  const needsGit = clones.length > 0 || model.brains.some((brain) => brain.grants.length > 0);
  const when = <T>(condition: boolean, item: T): T[] => (condition ? [item] : []);
  return [
    ["node", "nodejs", "nodejs"],
    ["setfacl", "acl", "acl"],
    ["useradd", "passwd", "shadow-utils"],
    ["setpriv", "util-linux", "util-linux"],
    ["tar", "tar", "tar"],
    ...when<Requirement>(
      model.brains.some((brain) => brain.operators.length > 0),
      ["sudo", "sudo", "sudo"],
    ),
    ...when<Requirement>(needsGit, ["git", "git ca-certificates", "git-core"]),
    ...when<Requirement>(
      clones.some((one) => one?.deployKey !== undefined),
      ["ssh", "openssh-client", "openssh-clients"],
    ),
  ];
}

/** The self-contained host script: a preamble, the runtime, and the declaration. It holds no secret and no param. */
export function renderScript(program: string, model: Model): string {
  const needs = requirements(model).map(([name, apt, dnf]) => `need ${name} '${apt}' '${dnf}'`);
  return `#!/bin/sh
# ${BRAND} host script for the install "${model.id}". Written by horizon-iac. Run it with --help.
set -eu
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\${PATH:+:$PATH}"
stop() { echo "${BRAND}: $1" >&2; exit 1; }

apt='' dnf=''
need() { command -v "$1" >/dev/null || { apt="$apt $2" dnf="$dnf $3"; }; }
${needs.join("\n")}
if [ -n "$apt" ]; then
  case "\${1:-}" in
    apply | adopt) ;;
    *) stop "this host lacks$apt. Fix: install them, or run apply, which does." ;;
  esac
  [ "$(id -u)" = 0 ] || stop "installing$apt needs root. Fix: run this with sudo."
  if command -v apt-get >/dev/null; then
    # A new VM may still be running its own first update.
    for _ in 1 2 3 4 5 6; do apt-get update -qq >&2 </dev/null && break; sleep 5; done
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 $apt \\
      >&2 </dev/null || stop "apt-get could not install$apt. Fix: install them on the host."
  elif command -v dnf >/dev/null; then
    # shellcheck disable=SC2086
    dnf install -q -y $dnf >&2 </dev/null || stop "dnf could not install$dnf. Fix: install them on the host."
  else
    stop "this host has neither apt-get nor dnf. Fix: install$apt on it."
  fi
fi

exec node --title=horizon_aios_provision -e '${LOADER}' -- "$@" 4<<'HORIZON_AIOS_MODEL' 3<<'HORIZON_AIOS_RUNTIME'
${JSON.stringify(model)}
HORIZON_AIOS_MODEL
${program}HORIZON_AIOS_RUNTIME
`;
}
