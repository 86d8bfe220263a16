import { digestOf } from "../model/digest";
import { type BrainModel, type JobModel, type Model, SCHEMA_VERSION } from "../model/model";
import { LOAD_LINE_FILE, OWN_STATE } from "../posture/layout";

export const LOAD_LINE_RULE = `Read the file \`$BRAIN_HOME/${LOAD_LINE_FILE}\`, and start your final answer with its line, exactly. Never write it from memory; if you cannot read it, say that you failed to load.`;

/** The digest is of this brain's own part, so the line changes with it even where the commit does not. */
export function loadLineOf({ id, loadLine }: Model, { pod, hostLabels, ...brain }: BrainModel): string | undefined {
  if (!loadLine.enabled) return undefined;
  const digest = digestOf(JSON.stringify(brain)).slice(0, 8);
  return `LOADED ${id} version ${loadLine.version} schema ${SCHEMA_VERSION} commit ${loadLine.commit ?? "none"} digest ${digest}\n`;
}

export const isJudged = ({ loadLine }: Model, { prompt }: Pick<JobModel, "prompt">): boolean =>
  loadLine.enabled && prompt !== undefined;

export const LOAD_VERDICTS = ["quoted", "wrong", "missing"] as const;

/** Where a job's launcher leaves its verdict, below the workspace. */
export const verdictFile = (job: string): string => `${OWN_STATE}/load_line-${job}`;

/** Shell that runs `run`, passes its output on, and notes whether that held the line. It exits as `run` did. */
export function judgingLoadLine(run: string, job: string): string {
  return `mkdir -p ${OWN_STATE} 2>/dev/null || true
expected=$(cat ${LOAD_LINE_FILE} 2>/dev/null) || expected='(none)'
judge() {
  verdict=missing
  while IFS= read -r line || [ -n "$line" ]; do
    printf '%s\\n' "$line"
    case $verdict:$line in *"$expected"*) verdict=quoted ;; missing:*LOADED\\ *version*) verdict=wrong ;; esac
  done
  echo $verdict 2>/dev/null >${verdictFile(job)} || true
}
exec 4>&1
status=$({ { { ${run}; } 3>&- 4>&- && echo 0 >&3 || echo $? >&3; } | judge >&4; } 3>&1)
exit "\${status:-1}"`;
}
