import { join, quote } from "shlex";
import { type BrainModel, type JobModel, type Model, type SecretUse, secretUsesOf } from "../../../model/model";
import { BRAND } from "../../../posture/layout";
import { harnessOf } from "../../../workspace/harnesses";
import { isJudged, judgingLoadLine } from "../../../workspace/load-line";
import { modelOfJob } from "../../../model/model-groups";
import { HOST } from "../host-paths";

function exportSecret({ variable, secret, as }: SecretUse): string {
  const file = `"$CREDENTIALS_DIRECTORY/${secret}"`;
  // The dot keeps a final newline, which $(...) would drop.
  return as === "file"
    ? `export ${variable}=${file}`
    : `${variable}=$(cat ${file} && echo .); export ${variable}="\${${variable}%.}"`;
}

/** The script that a unit runs as the brain. With no job, it runs its arguments. */
export function renderLauncher(model: Model, brain: BrainModel, job?: JobModel): string {
  const lines = [
    `# ${BRAND} launcher for the brain ${brain.name}. Written by horizon-iac.`,
    "set -e",
    `. ${HOST.profile}`,
    'export HOME="$BRAIN_HOME"',
    'cd "$HOME"',
    ...secretUsesOf(brain, job).map(exportSecret),
  ];
  // Open sessions end when this file changes, so it names those who may open one.
  if (!job) return [...lines, `# Operators: ${brain.operators.join(" ")}`, 'exec "$@"', ""].join("\n");
  // printf is the shell's own, so the prompt is in no process's arguments.
  const prompting = (): string =>
    `printf %s ${quote(job.prompt ?? "")} | ${harnessOf(brain).headless(brain, job, modelOfJob(model, brain, job))}`;
  const run = job.command
    ? `exec ${join([...job.command])}`
    : isJudged(model, job)
      ? judgingLoadLine(prompting(), job.name)
      : prompting();
  return [...lines, `export HORIZON_JOB=${job.name}`, run, ""].join("\n");
}
