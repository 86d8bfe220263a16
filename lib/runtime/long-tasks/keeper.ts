import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { taskDigest, RESULTS } from "../../long-tasks/protocol";
import type { TaskModel } from "../../model/long-task-schema";
import type { JobModel } from "../../model/model";
import { type Outlets, reportPause, reportResult } from "../audit/job-results";
import type { TaskRecords } from "./records";

const POLL = 250;
const RESUME_PAUSE = 1_000;
/** That many crashes, none after a steady spell, end the task. */
const MOST_CRASHES = 5;
const STEADY = 10 * 60_000;
/** The brain says when it is paused, and must not flood the route. */
const BETWEEN_NOTICES = 5_000;

/** Runs the supervisor until it ends or `stop` settles, and leaves none of its processes. Gives its exit status. */
export type Attempt = (stop: Promise<void>) => Promise<string | undefined>;

/** Sees a task to its result, which it reports and remembers. A task that has one is not run. */
export async function keepTask(
  records: TaskRecords,
  job: Pick<JobModel, "notify" | "timing"> & { readonly task: TaskModel },
  outlets: Outlets,
  attempt: Attempt,
): Promise<string> {
  const before = records.kept();
  if (before?.result !== undefined) return before.result;
  let kept =
    before ??
    records.keep({
      started: Date.now(),
      invocation_id: randomUUID().replaceAll("-", ""),
      digest: taskDigest(job.task),
    });
  const run = { brain: records.brain, job: records.job, invocation_id: kept.invocation_id };
  const deadline = kept.started + (job.timing.timeoutSeconds ?? Infinity) * 1000;
  const verdict = (): string | undefined =>
    records.isCancelled() ? "cancelled" : Date.now() >= deadline ? "timeout" : undefined;

  let noticed = 0;
  async function attend(isOver: () => boolean): Promise<void> {
    for (; !isOver() && verdict() === undefined; await setTimeout(POLL)) {
      const gate = records.progress()?.gate;
      if (!gate || gate.id === kept.gate || Date.now() - noticed < BETWEEN_NOTICES) continue;
      await reportPause(outlets, run, job, gate.trigger);
      noticed = Date.now();
      kept = records.keep({ ...kept, gate: gate.id });
    }
  }

  let result = verdict();
  for (let crashes = 0, resumed = before !== undefined; result === undefined; resumed = true) {
    outlets.record({ event: resumed ? "job_resumed" : "job_started", ...run });
    const began = Date.now();
    let isOver = false;
    const attending = attend(() => isOver);
    const status = await attempt(attending);
    isOver = true;
    await attending;
    crashes = Date.now() - began > STEADY ? 1 : crashes + 1;
    result = Object.entries(RESULTS).find(([, code]) => `${code}` === status)?.[0] ?? verdict();
    if (result === undefined) await setTimeout(RESUME_PAUSE);
    if (crashes >= MOST_CRASHES) result ??= "crashed";
  }
  // In this order a crash between the two repeats the word, and does not lose it.
  await reportResult(outlets, run, job, { result });
  records.keep({ ...kept, result });
  return result;
}
