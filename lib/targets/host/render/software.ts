import { COMPLETE } from "../../../workspace/programs";
import type { Program } from "../../../workspace/software";
import { installMissing } from "./packages";

/* Hosts and image builds run the same shell. */

const PREAMBLE = "set -eu\numask 022\n";

export function programScript({ folder, requires, script }: Program): string {
  return `${PREAMBLE}${installMissing(requires, "")}
rm -rf ${folder}
mkdir -p ${folder}
trap '[ -e ${folder}/${COMPLETE} ] || rm -rf ${folder}' EXIT
cd ${folder}
${script}
chmod -R go-w .
sync -f .
touch ${COMPLETE}
`;
}

export function packageScript(names: readonly string[]): string {
  return PREAMBLE + installMissing([], "", names);
}

/** Neither tool removes a package that another needs. With `pretend`, that is all that can make it fail. */
export function packageRemoval(name: string, pretend: boolean): string {
  const [dpkg, rpm] = pretend ? ["--dry-run", "--test"] : ["", ""];
  return `if command -v dpkg >/dev/null; then DEBIAN_FRONTEND=noninteractive dpkg ${dpkg} --remove ${name}; else rpm ${rpm} --erase ${name}; fi`;
}
