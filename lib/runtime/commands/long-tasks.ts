import { setTimeout } from "node:timers/promises";
import { label, quoted, refuse } from "../../model/faults";
import { stateFolderOf } from "../../posture/layout";
import { jobUnit } from "../../targets/host/host-paths";
import { EXIT } from "../../targets/host/report";
import { CONTROLS } from "../long-tasks/controls";
import { type Attempt, keepTask } from "../long-tasks/keeper";
import { TaskRecords } from "../long-tasks/records";
import { attempt, run } from "../system/programs";
import { showUnits } from "../system/units";
import { type Invocation, misuse } from "./invocation";
import { outletsOf } from "./job-hooks";
import { authorize, jobOf } from "./operate";

/** The si_code of a process that exited, and was not killed. */
const EXITED = "1";
const POLL = 500;

function inUnit(unit: string): Attempt {
  return async (stop) => {
    let isStopped = false;
    void stop.then(() => (isStopped = true));
    const show = (): Partial<Record<string, string>> =>
      showUnits([unit], ["SubState", "ExecMainCode", "ExecMainStatus"])[0] ?? {};
    // With another mode, this would undo a stop or a shutdown that is under way.
    if (attempt(["systemctl", "start", "--job-mode=fail", unit]).status !== 0) return undefined;
    let main = show();
    for (; !isStopped && !["exited", "failed", "dead"].includes(main.SubState ?? ""); main = show())
      await setTimeout(POLL);
    run(["systemctl", "stop", unit]);
    attempt(["systemctl", "reset-failed", unit]);
    return main.ExecMainCode === EXITED ? main.ExecMainStatus : undefined;
  };
}

/** What a task's keeper unit runs, as root. It takes no lock, and may last for days. */
export async function keepOnHost(invocation: Invocation): Promise<number> {
  const { root, brains } = invocation.model;
  const brain = brains.find(({ name }) => name === invocation.operands[0]) ?? misuse("there is no such brain");
  const { name, task = misuse("that job is no long task"), ...job } = jobOf(brain, invocation);
  process.title = "horizon_aios_task";
  // systemd takes death by this signal for success, and would leave the task with no keeper.
  process.on("SIGTERM", () => process.exit(EXIT.error));
  const records = new TaskRecords(root, stateFolderOf(root), brain.name, name);
  const unit = `${jobUnit(brain.name, name)}.service`;
  await keepTask(records, { ...job, task }, outletsOf(invocation, brain), inUnit(unit));
  return EXIT.clean;
}

export function controlTask(invocation: Invocation): Promise<number> {
  const { model, command, options } = invocation;
  const brain = authorize(invocation);
  const { name, task } = jobOf(brain, invocation);
  if (!task) {
    const problem = `${quoted(name)} is a job, and no long task`;
    refuse({ construct: label("Brain", brain.name), field: command, problem, fix: "use run or logs" });
  }
  return CONTROLS[command as keyof typeof CONTROLS]({
    records: new TaskRecords(model.root, stateFolderOf(model.root), brain.name, name),
    runCommand: outletsOf(invocation, brain).runCommand,
    operator: process.env.SUDO_USER ?? "root",
    json: options.json === true,
  });
}
