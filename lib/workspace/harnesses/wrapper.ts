import { quote } from "shlex";
import type { HarnessName } from "../../model/members";
import { BRAND } from "../../posture/layout";
import { KIT } from "../kit-paths";
import { harnessFolder } from "../programs";
import type { KitFile, Setting } from "./harness";

/**
 * Stands first on the brain's PATH under the harness's own name, so that a login shell and a job get the same
 * settings, from outside the home. `prepare` is shell that may change the arguments.
 */
export function wrapper({ model, brain }: Setting, program: string, prepare: string): KitFile {
  const name = brain.harness as HarnessName;
  const version = model.harnesses[name];
  const start =
    version === undefined
      ? `set -f
IFS=:
for folder in $PATH; do
  case $folder in /*) [ ! -x "$folder/${program}" ] || [ "$folder/${program}" -ef "$0" ] || exec "$folder/${program}" "$@" ;; esac
done
echo '${BRAND}: ${program} is not installed. Fix: pin it in the harnesses of the install, or put it on PATH.' >&2
exit 127`
      : `exec ${quote(`${harnessFolder(name, version)}/bin/${program}`)} "$@"`;
  const content = `#!/bin/sh\n# ${BRAND}: starts ${program} with this brain's rules and tools. Written by horizon-iac.\n${prepare}\n${start}\n`;
  return { path: `${KIT.bin}/${program}`, content, executable: true };
}

/** Shell that puts a link in the home, for a harness that reads from nowhere else. What is in its way is kept. */
export const LINK_FUNCTION = `link() {
  [ "$(readlink "$2")" = "$1" ] && return
  [ -d "\${2%/*}" ] || mv -T --backup=numbered "\${2%/*}" "\${2%/*}.kept" 2>/dev/null
  mkdir -p "\${2%/*}" && ln -sT --backup=numbered "$1" "$2" || [ "$(readlink "$2")" = "$1" ] || exit
}`;
