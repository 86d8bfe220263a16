import { setTimeout } from "node:timers/promises";
import { APPROVAL_FILE, TASK_HOME } from "../../long-tasks/protocol";
import { refuse, taskLabel } from "../../model/faults";
import { EXIT } from "../../targets/host/report";
import type { Outlets } from "../audit/job-results";
import type { TaskRecords } from "./records";

const POLL = 250;
/** The task's processes get 20 seconds, and its route 15. */
const CANCEL_SECONDS = 60;

export interface Control {
  readonly records: TaskRecords;
  readonly runCommand: Outlets["runCommand"];
  readonly operator: string;
  readonly json: boolean;
}

function stop({ brain, job }: TaskRecords, field: string, problem: string, fix: string): never {
  return refuse({ construct: taskLabel(brain, job), field, problem, fix });
}

export function refuseRerun(brain: string, task: string): never {
  const fix = "follow it with `watch`; to run it again, declare it under a new name";
  return refuse({ construct: taskLabel(brain, task), field: "run", problem: "starts by itself, once", fix });
}

function describe({ records, json }: Control): string {
  const [state, progress, result] = [records.state(), records.progress(), records.kept()?.result];
  const gate = state === "paused" ? progress?.gate : null;
  if (json) return JSON.stringify({ brain: records.brain, task: records.job, state, result, ...progress, gate });
  const reason = state === "failed" ? result : gate?.trigger;
  const counts = [
    progress?.run && `run ${progress.run}, sessions ${progress.sessions}`,
    progress?.goals && `goals ${progress.goalsDone} of ${progress.goals}`,
  ];
  return `${[`${records.job}: ${state}${reason ? ` (${reason})` : ""}`, ...counts].filter(Boolean).join(", ")}.`;
}

/** Prints a line at each change, until the task ends. */
async function watch(control: Control): Promise<number> {
  for (let shown = ""; ; await setTimeout(POLL)) {
    const [result, line] = [control.records.kept()?.result, describe(control)];
    if (line !== shown) console.log((shown = line));
    if (result !== undefined) return result === "success" ? EXIT.clean : EXIT.error;
  }
}

async function approve({ records, runCommand, operator, json }: Control): Promise<number> {
  const gate = records.state() === "paused" ? records.progress()?.gate : undefined;
  if (!gate) return stop(records, "approve", "is not paused at a gate", "see `watch` for its state");
  // The brain writes it, since root does not write in a brain's folder. It names the gate, and so opens no later one.
  const path = `${TASK_HOME}/${records.job}/${APPROVAL_FILE}`;
  const approval = JSON.stringify({ gate: gate.id, operator });
  if ((await runCommand(["sh", "-c", `cat >${path}.new && mv ${path}.new ${path}`], approval)) !== 0)
    stop(records, "approve", "the approval could not be written", `check the brain's ${path}`);
  const done = { brain: records.brain, task: records.job, approved: gate.trigger };
  console.log(json ? JSON.stringify(done) : `${records.job}: approved (${gate.trigger}).`);
  return EXIT.clean;
}

async function cancel(control: Control): Promise<number> {
  const { records } = control;
  const result = (): string | undefined => records.kept()?.result;
  if (result() !== undefined) stop(records, "cancel", `has ended (${result()})`, "there is nothing to cancel");
  records.cancel();
  for (const limit = Date.now() + CANCEL_SECONDS * 1000; result() === undefined; await setTimeout(POLL)) {
    if (Date.now() > limit)
      stop(records, "cancel", "is noted, but nothing keeps the task now", "apply again, which ends it");
  }
  console.log(describe(control));
  return EXIT.clean;
}

export const CONTROLS = { watch, approve, cancel };
