import { spawnSync } from "node:child_process";
import { label, quoted, refuse } from "../../model/faults";
import type { BrainModel, JobModel, Model } from "../../model/model";
import { groupOfOperator } from "../../model/principals";
import { stateFolderOf } from "../../posture/layout";
import { jobUnit, MONITOR_UNIT } from "../../targets/host/host-paths";
import { printable, table } from "../../targets/host/render/report-text";
import { EXIT } from "../../targets/host/report";
import { interactiveCommand } from "../../workspace/harnesses";
import { recordActivity } from "../audit/chain";
import { lastRun } from "../audit/last-runs";
import { refuseRerun } from "../long-tasks/controls";
import { TaskRecords } from "../long-tasks/records";
import { observeAccounts } from "../observe/accounts";
import { inBrainUnit } from "../system/brain-unit";
import { attempt } from "../system/programs";
import { isBusy, showUnits } from "../system/units";
import { type Invocation, misuse } from "./invocation";

const LOG_LINES = 200;

/** The brains that the caller may operate: all for an administrator, and otherwise those that name the caller. */
function permittedBrains({ model, asOperator }: Invocation): readonly BrainModel[] {
  if (!asOperator) return model.brains;
  const caller = process.env.SUDO_USER ?? "";
  const groupNames = model.brains.flatMap(({ operators }) => operators.flatMap((one) => groupOfOperator(one) ?? []));
  const { users, groups } = observeAccounts([caller, ...groupNames]);
  const user = users.get(caller);
  if (!user || model.brains.some(({ name }) => name === caller)) return [];
  const mine = groupNames.filter((name) => [user.gid, ...user.groups].includes(groups.get(name)?.gid ?? NaN));
  return model.brains.filter(
    ({ operators }) => operators.includes(caller) || mine.some((name) => operators.includes(`group:${name}`)),
  );
}

/** Records the use, allowed or not, before anything is done. */
export function authorize(invocation: Invocation): BrainModel {
  const { model, command, operands } = invocation;
  const [name = misuse(`${command} needs a brain's name`), ...args] = operands;
  const brain = permittedBrains(invocation).find((one) => one.name === name);
  const used = { command, brain: name.slice(0, 64), arguments: args.join(" ").slice(0, 2000) };
  recordActivity(model.root, [
    { event: brain ? "operator_command" : "operator_denied", operator: process.env.SUDO_USER ?? "root", ...used },
  ]);
  if (brain) return brain;
  const [problem, fix] = invocation.asOperator
    ? ["you are not one of its operators", "ask for your account to be added to the brain's operators"]
    : ["is not on this host", "see `status` for the brains that are"];
  return refuse({ construct: label("Brain", name), field: command, problem, fix });
}

export function refuseOperator({ model, command }: Invocation): never {
  recordActivity(model.root, [{ event: "operator_denied", operator: process.env.SUDO_USER, command }]);
  return misuse(`${command} needs an administrator`);
}

export function jobOf(brain: BrainModel, { command, operands }: Invocation): JobModel {
  const name = operands[1] ?? misuse(`${command} needs a brain and a job`);
  const fix = `name one of: ${brain.jobs.map((job) => job.name).join(", ") || "(it has none)"}`;
  return (
    brain.jobs.find((job) => job.name === name) ??
    refuse({ construct: label("Brain", brain.name), field: "job", problem: `has no ${quoted(name)}`, fix })
  );
}

/** Gives a program our own terminal, and none of the caller's environment but its type. */
function attach([program = "", ...args]: readonly string[]): number {
  return (
    spawnSync(program, args, { stdio: "inherit", cwd: "/", env: { PATH: process.env.PATH, TERM: process.env.TERM } })
      .status ?? EXIT.error
  );
}

export function runJob(invocation: Invocation): number {
  const brain = authorize(invocation);
  const job = jobOf(brain, invocation);
  if (job.task) refuseRerun(brain.name, job.name);
  const unit = `${jobUnit(brain.name, job.name)}.service`;
  // Starting a job that is running joins that run, so two never overlap.
  const { status } = attempt(["systemctl", job.timing.restarts ? "restart" : "start", unit]);
  const result = status === 0 ? "success" : (showUnits([unit], ["Result"])[0]?.Result ?? "unknown");
  const done = job.timing.restarts ? "restarted" : "succeeded";
  console.log(
    invocation.options.json
      ? JSON.stringify({ brain: brain.name, job: job.name, result })
      : `${job.name} ${status === 0 ? done : `failed (${result})`}.`,
  );
  return status === 0 ? EXIT.clean : EXIT.error;
}

export function showLogs(invocation: Invocation): number {
  const brain = authorize(invocation);
  const job = invocation.operands[1] === undefined ? "*" : jobOf(brain, invocation).name;
  const lines = Number(invocation.options.lines ?? LOG_LINES);
  if (!Number.isInteger(lines) || lines < 0) misuse("--lines takes a whole number");
  const output = invocation.options.json ? "json" : "short-iso";
  return attach([
    "journalctl",
    "--no-pager",
    "--quiet",
    `--output=${output}`,
    `--lines=${lines}`,
    `--unit=${jobUnit(brain.name, job)}.service`,
  ]);
}

function runAsBrain({ root }: Model, brain: BrainModel, argv: readonly string[]): number {
  return attach(inBrainUnit(root, brain, argv, ["--pty"]));
}

export function openShell(invocation: Invocation): number {
  const command = invocation.operands.slice(1);
  return runAsBrain(invocation.model, authorize(invocation), command.length > 0 ? command : ["bash", "--login"]);
}

export function openHarness(invocation: Invocation): number {
  const brain = authorize(invocation);
  return runAsBrain(invocation.model, brain, [...interactiveCommand(brain.harness), ...invocation.operands.slice(1)]);
}

export function showStatus(invocation: Invocation): number {
  const { model, options } = invocation;
  const brains = permittedBrains(invocation);
  if (invocation.asOperator)
    recordActivity(model.root, [{ event: "operator_command", operator: process.env.SUDO_USER, command: "status" }]);
  const named = brains.flatMap((brain) =>
    brain.jobs.map((job) => ({
      brain: brain.name,
      job: job.name,
      daemon: job.timing.restarts,
      task: job.task && new TaskRecords(model.root, stateFolderOf(model.root), brain.name, job.name),
      unit: jobUnit(brain.name, job.name),
    })),
  );
  const [monitor, ...services] = showUnits(
    [MONITOR_UNIT, ...named.map(({ unit }) => `${unit}.service`)],
    ["ActiveState"],
  );
  const timers = showUnits(
    named.map(({ unit }) => `${unit}.timer`),
    ["NextElapseUSecRealtime"],
  );

  const jobs = named.map(({ brain, job, daemon, task }, index) => {
    const last = lastRun(stateFolderOf(model.root), brain, job);
    const active = services[index]?.ActiveState;
    // A daemon that keeps failing is for ever "activating".
    const running = daemon ? active === "active" : isBusy(active);
    const ofJob = running ? "running" : daemon || (last.lastResult ?? "success") !== "success" ? "failed" : "idle";
    const ofTask = task?.state();
    const state = !running && (ofTask === "running" || ofTask === "paused") ? "stopped" : (ofTask ?? ofJob);
    return { brain, job, state, ...last, next: timers[index]?.NextElapseUSecRealtime || null };
  });
  const monitorState = model.monitor.enabled ? (monitor?.ActiveState ?? "unknown") : "disabled";
  const roster = brains.map(({ name, automation, grants }) => ({ name, automation, grants: grants.length }));
  const lines = [
    `Monitor: ${monitorState}`,
    "",
    ...table([["BRAIN", "TIER", "GRANTS"], ...roster.map((brain) => Object.values(brain).map(String))]),
    ...(jobs.length > 0
      ? [
          "",
          ...table([
            ["BRAIN", "JOB", "STATE", "LAST ENDED", "RESULT", "NEXT"],
            ...jobs.map((job) => Object.values(job).map((cell) => cell ?? "-")),
          ]),
        ]
      : []),
  ];
  process.stdout.write(
    options.json ? `${JSON.stringify({ monitor: monitorState, brains: roster, jobs })}\n` : printable(lines),
  );
  return ["active", "disabled"].includes(monitorState) && jobs.every(({ state }) => state !== "failed")
    ? EXIT.clean
    : EXIT.pending;
}
