import { BRAND } from "../posture/layout";

export const CONTINUITY_COMMAND = "horizon-continuity";

/** Finds the places and numbers, so that the model only writes the prose. */
export const CONTINUITY_SCRIPT = String.raw`#!/bin/sh
# ${BRAND}: the files of the handoff and objective skills. Written by horizon-iac.
set -eu
stop() { echo "${CONTINUITY_COMMAND}: $1" >&2; exit 1; }

project=$(pwd -P)
while [ -n "$project" ] && [ ! -r "$project/aios_overrides.md" ]; do project=$(dirname "$project" | sed 's|^/$||'); done

# A line "key: value" of the nearest aios_overrides.md, with any list mark, emphasis or quotes.
setting() {
  [ -z "$project" ] || tr -d '\r' <"$project/aios_overrides.md" | LC_ALL=C sed '1s/^\xef\xbb\xbf//' |
    sed -nE "s/^[-*[:space:]\x60]*$1[*\x60]*[[:space:]]*[:=][*]*[[:space:]]*//Ip" |
    sed -E "s/[[:space:]]+\$//; s/^[\"'\x60](.*)[\"'\x60]\$/\1/; q"
}

# A brain cannot reach the install's own folders, and one human cannot read another's.
folder() {
  path=$(setting "$1_dir")
  case $path in
    '' | /*) ;;
    '~/'*) path=$HOME/$(printf %s "$path" | cut -c3-) ;;
    *) path=$project/$path ;;
  esac
  if [ -n "$path" ]; then
    mkdir -p "$path" 2>/dev/null && [ -w "$path" ] && printf '%s\n' "$path" && return
    echo "${CONTINUITY_COMMAND}: $1_dir is not writable by you, so your own folder is used." >&2
  fi
  if home=$(printenv BRAIN_HOME); then path=$home/$1; else path=$HORIZON_ROOT/$1/$(id -un); fi
  mkdir -p "$path" && [ -w "$path" ] || stop "$path is not writable. Fix: set $1_dir in aios_overrides.md."
  printf '%s\n' "$path"
}

slug() { printf %s "$1" | tr -cs 'A-Za-z0-9' - | tr A-Z a-z | cut -c-40 | sed 's/^-//; s/-$//' | grep . || echo untitled; }

objective() {
  for file in "$objectives"/[0-9]*_*.md; do
    [ -e "$file" ] && [ "$(number "$file")" = "$(number "$1")" ] && printf '%s\n' "$file" && return
  done
  stop "there is no objective $1. Fix: list them with: ${CONTINUITY_COMMAND} objectives"
}
number() { basename -- "$1" | sed 's/^0*//; s/_.*//'; }

command=
[ $# = 0 ] || { command=$1; shift; }
case $command in objective*) objectives=$(folder objectives) ;; handoff*) handoffs=$(folder handoffs) ;; esac
case $command:$# in
  handoff:0)
    name=$(setting project_display_name)
    [ -n "$name" ] || name=$(basename "$(printf %s "$project" | grep . || pwd -P)")
    echo "$handoffs/$(date +%Y-%m-%d_%H%M%S)_$(slug "$name").md" ;;
  handoffs:0) find "$handoffs" -maxdepth 1 -name '*.md' | sort ;;
  objectives:0)
    for file in "$objectives"/[0-9]*_*.md; do
      [ ! -e "$file" ] || printf '%s\t%s\t%s\n' "$(number "$file")" "$(sed 's/^# //; q' "$file")" "$file"
    done ;;
  objective-show:1) file=$(objective "$1"); printf '%s\n\n' "$file"; cat "$file" ;;
  objective-create:1)
    # The counter outlives pruned objectives, so that no number in an old handoff is given out again.
    exec 9>>"$objectives/index.md"
    flock 9
    last=$({ cut -d. -f1 "$objectives/index.md"; ls "$objectives" | sed -n 's/^0*\([0-9]*\)_.*/\1/p'; } | grep -x '[0-9]*' | sort -n | tail -n 1)
    next=$((last + 1))
    file=$objectives/$(printf %03d "$next")_$(slug "$1").md
    printf '# %s\n\nCreated %s.\n\n## Notes\n' "$1" "$(date +%F)" >"$file"
    printf '%s. %s\n' "$next" "$(basename "$file")" >&9
    printf '%s\t%s\n' "$next" "$file" ;;
  objective-update:2) file=$(objective "$1"); printf '\n- %s: %s\n' "$(date +%F)" "$2" >>"$file"; printf '%s\n' "$file" ;;
  *) stop "use handoff, handoffs, objectives, objective-show N, objective-create GOAL or objective-update N NOTE." ;;
esac
`;

const RUN = `"$HORIZON_BIN/${CONTINUITY_COMMAND}"`;

export const CONTINUITY_SKILLS: Readonly<Record<string, string>> = {
  handoff: `---
name: handoff
description: Save where this session stands for the next one, or resume from a handoff file.
---

To save:

1. In the project's folder, run \`${RUN} handoff\`. It prints the path to write.
2. Write these headings there, briefly, for a reader who has none of this conversation:
   - **Objective:** its number, title and path, if one is active here or in the handoff that you resumed from
   - **Done**
   - **Decided**, with the reasons
   - **Deferred or blocked**
   - **Start with:** the first step, and the files that it needs
3. Leave out secrets. Reply with the path. Ask a question only if someone is there to answer.

To resume, read the file that you were given, or the last that \`${RUN} handoffs\` lists, and the objective that it
names. Do not repeat it: say in two to four lines what the work is and where you will start.
`,
  objective: `---
name: objective
description: List, show, create or update a goal that lasts across sessions.
---

Run one of these in the project's folder, and report what it prints:

- No arguments: \`${RUN} objectives\`
- \`N\` or \`show N\`: \`${RUN} objective-show N\`. It is now the active objective.
- \`create GOAL\`: \`${RUN} objective-create 'GOAL'\`. It is now the active objective.
- \`update N NOTE\`: \`${RUN} objective-update N 'NOTE'\`

An objective holds a goal and its constraints; daily status goes in a handoff. Where the install prunes objectives by
age, only an update keeps one alive.
`,
};

export const OVERRIDES_TEMPLATE = `# Project overrides

Copy this to a project's top folder as aios_overrides.md, and fill in what you need. A relative path starts there.

handoffs_dir:
objectives_dir:
project_display_name:
`;
