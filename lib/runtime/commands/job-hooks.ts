import type { BrainModel } from "../../model/model";
import { stateFolderOf } from "../../posture/layout";
import { EXIT } from "../../targets/host/report";
import { isJudged } from "../../workspace/load-line";
import { recordActivity } from "../audit/chain";
import { COMMAND_SECONDS, type Outlets, reportResult, type Run } from "../audit/job-results";
import { loadVerdict } from "../audit/load-verdict";
import { inBrainUnit } from "../system/brain-unit";
import { attempt } from "../system/programs";
import { type Invocation, readValues } from "./invocation";

/* systemd runs these as root, around each run of a job. They take no lock: an apply may be waiting for them. */

function runOf({ operands: [brain = "", job = ""] }: Invocation): Run {
  return { brain, job, invocation_id: process.env.INVOCATION_ID };
}

export function jobStarted(invocation: Invocation): number {
  recordActivity(invocation.model.root, [{ event: "job_started", ...runOf(invocation) }]);
  return EXIT.clean;
}

export function outletsOf(invocation: Invocation, brain: BrainModel | undefined): Outlets {
  const { id, root } = invocation.model;
  const limits = [`--property=RuntimeMaxSec=${COMMAND_SECONDS}`, "--property=TimeoutStopSec=1"];
  return {
    install: id,
    state: stateFolderOf(root),
    record: (fields) => recordActivity(root, [fields]),
    values: () => readValues(invocation, true),
    runCommand: (command, input) =>
      brain ? attempt(inBrainUnit(root, brain, command, limits), { input }).status : EXIT.error,
  };
}

export async function jobFinished(invocation: Invocation): Promise<number> {
  const run = runOf(invocation);
  const brain = invocation.model.brains.find(({ name }) => name === run.brain);
  const { SERVICE_RESULT: result = "unknown", EXIT_STATUS: exit_status } = process.env;
  const job = brain?.jobs.find(({ name }) => name === run.job);
  const load_line =
    result === "success" && job && isJudged(invocation.model, job)
      ? loadVerdict(invocation.model.root, run.brain, run.job)
      : undefined;
  await reportResult(outletsOf(invocation, brain), run, job, { result, exit_status, load_line });
  return EXIT.clean;
}
