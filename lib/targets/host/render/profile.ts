import { quote } from "shlex";
import type { Model } from "../../../model/model";
import { BRAND, layoutOf } from "../../../posture/layout";
import { installEnvironment, kitEnvironment } from "../../../workspace/environment";
import { KIT } from "../../../workspace/kit-paths";
import { pinnedHarnesses } from "../../../workspace/software";
import { HOST, kitOf } from "../host-paths";

function exported(variables: Readonly<Record<string, string>>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quote(value)}\n`)
    .join("");
}

/** For every login. A brain's own variables come from a file that only that brain can read, and so do the humans'. */
export function loginProfile(model: Model): string {
  const folders = ['"$HORIZON_BIN"', ...pinnedHarnesses(model).map(({ folder }) => `${folder}/bin`)];
  return `# ${BRAND} environment. Written by horizon-iac.
${exported(installEnvironment(layoutOf(model.root)))}horizon_aios_first() {
  case "$PATH" in "$1":*) ;; *) if [ -x "$1" ]; then export PATH="$1:$PATH"; fi ;; esac
}
${folders.map((folder) => `case ":$PATH:" in *:${folder}:*) ;; *) horizon_aios_first ${folder} ;; esac`).join("\n")}
export LOGNAME="\${LOGNAME:-$(id -un 2>/dev/null || true)}"
if [ -r "${HOST.environments}/$LOGNAME.sh" ]; then . "${HOST.environments}/$LOGNAME.sh"
elif [ -r ${kitOf()}/${HUMANS_PROFILE} ]; then . ${kitOf()}/${HUMANS_PROFILE}; fi
if [ -n "\${HORIZON_BRAIN_NAME:-}" ]; then horizon_aios_first "$HORIZON_KIT/${KIT.bin}"; fi
unset -f horizon_aios_first
`;
}

export const HUMANS_PROFILE = "profile.sh";

/** It runs as the human, since root should not write in homes. It only adds links, under names that are free. */
export function humansProfile({ wireHumans }: Model): string {
  const rules = `${kitOf()}/${KIT.instructions}`;
  const wiring = `[ "$(id -u)" = 0 ] || [ -e "$HOME/.horizon_aios_unwired" ] || (
  link() { [ -e "$2" ] || [ -L "$2" ] || { mkdir -p "\${2%/*}" && ln -s "$1" "$2"; }; }
  claude=\${CLAUDE_CONFIG_DIR:-$HOME/.claude} codex=\${CODEX_HOME:-$HOME/.codex}
  link ${rules} "$claude/rules/horizon_aios.md"
  link ${rules} "$codex/AGENTS.md"
  link "$HORIZON_SKILLS_BIN" "$codex/skills/horizon_aios"
  for skill in "$HORIZON_SKILLS_BIN"/*/SKILL.md; do
    skill=\${skill%/*}
    [ ! -d "$skill" ] || link "$skill" "$claude/skills/\${skill##*/}"
  done
) 2>/dev/null || true
`;
  return `# ${BRAND} environment of enrolled humans. Written by horizon-iac.\n${exported(kitEnvironment(kitOf()))}${wireHumans ? wiring : ""}`;
}

export function brainProfile(variables: Readonly<Record<string, string>>): string {
  return `# ${BRAND} brain environment. Written by horizon-iac.\n${exported(variables)}`;
}
