import { mkdirSync, openSync } from "node:fs";
import { label, quoted, refuse } from "../../model/faults";
import { TASK_FAILED } from "../../targets/container/image-paths";
import { EXIT } from "../../targets/host/report";
import { CONTROLS } from "../long-tasks/controls";
import { type Attempt, keepTask } from "../long-tasks/keeper";
import { TaskRecords } from "../long-tasks/records";
import { run } from "../system/programs";
import { execute, GRACE_SECONDS, outletsOf } from "./job";
import { killCarriers } from "./process-tree";
import { brainIn, type Call, type Command, jobOf, type Site } from "./site";

function taskOf(site: Site, call: Call): Parameters<typeof keepTask>[1] & { records: TaskRecords } {
  const brain = brainIn(site, call);
  const { task, ...job } = jobOf(brain, call);
  if (!task) {
    const problem = `${quoted(job.name)} is a job, and no long task`;
    refuse({ construct: label("Brain", brain.name), field: call.command, problem, fix: "see its container's log" });
  }
  mkdirSync(site.state, { recursive: true, mode: 0o700 });
  return { ...job, task, records: new TaskRecords(site.install.root, site.state, brain.name, job.name) };
}

/** An agent that left its session would outlive a crashed controller, and work beside its successor. */
async function endStrays(task: string, alone: boolean): Promise<void> {
  // Only below the first process of the task's own container is everything in sight the task's.
  if (!alone || process.ppid !== 1) return killCarriers(`HORIZON_JOB=${task}`);
  try {
    process.kill(-1, "SIGKILL");
  } catch {
    // There were none.
  }
}

/** Sees a task to its result: `alone` in a pod of its own, or else beside the brain's other programs. */
export async function keepInContainer(site: Site, call: Call, alone: boolean): Promise<number> {
  const { records, ...task } = taskOf(site, call);
  const brain = brainIn(site, call);
  // The pod that this one replaces may still be there.
  run(["flock", "3"], { descriptors: [openSync(`${site.state}/${brain.name}-${records.job}.lock`, "a", 0o600)] });
  await endStrays(records.job, alone);
  const attempt: Attempt = async (stopped) => {
    const launch = site.launch(brain, jobOf(brain, call), false);
    const limits = { graceSeconds: GRACE_SECONDS, stopped };
    const { exit_status } = await execute(launch, `${brain.name}/${records.job}: `, "", limits);
    await endStrays(records.job, alone);
    return exit_status;
  };
  const result = await keepTask(records, task, outletsOf(site, brain, records.job), attempt);
  return result === "success" ? EXIT.clean : TASK_FAILED;
}

/** For the brain's own container, which has the workspace where its tasks keep their records. */
export function taskCommands(site: Site): Record<string, Command> {
  const control: Command = (call) => {
    const { records } = taskOf(site, call);
    const { runCommand } = outletsOf(site, brainIn(site, call), records.job);
    return CONTROLS[call.command as keyof typeof CONTROLS]({ records, runCommand, operator: "exec", json: call.json });
  };
  return Object.fromEntries(Object.keys(CONTROLS).map((name) => [name, control]));
}
