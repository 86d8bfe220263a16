import { isatty } from "node:tty";
import { jobLabel, refuse } from "../../model/faults";
import { printable, table } from "../../targets/host/render/report-text";
import { EXIT } from "../../targets/host/report";
import { interactiveCommand } from "../../workspace/harnesses";
import { lastRun } from "../audit/last-runs";
import { refuseRerun } from "../long-tasks/controls";
import { TaskRecords } from "../long-tasks/records";
import { attempt } from "../system/programs";
import { runJob } from "./job";
import { attach, brainIn, type Call, type Command, jobOf, type Resident, type Site, stopContainer } from "./site";

/** The commands of any container that has brains. */
export function operatorCommands(site: Site): Record<"job" | "run" | "shell" | "harness" | "status" | "logs", Command> {
  const use = (call: Call): Resident => {
    const brain = brainIn(site, call);
    const used = {
      command: call.command,
      brain: brain.name,
      arguments: call.operands.slice(1).join(" ").slice(0, 2000),
    };
    site.record({ event: "operator_command", operator: "exec", ...used });
    return brain;
  };
  const session = (brain: Resident, command: readonly string[]): number => {
    const { argv, env, end } = site.launch(brain, undefined, isatty(0));
    try {
      return attach([...argv, ...command], { env, cwd: "/" });
    } finally {
      end();
    }
  };
  return {
    job: (call) => runJob(site, brainIn(site, call), jobOf(brainIn(site, call), call), true),
    run: (call) => {
      const brain = use(call);
      const job = jobOf(brain, call);
      if (job.task) refuseRerun(brain.name, job.name);
      if (job.timing.restarts)
        refuse({
          construct: jobLabel(brain.name, job.name),
          field: "run",
          problem: "is a daemon, and always runs",
          fix: "restart the container",
        });
      return runJob(site, brain, job, false);
    },
    shell: (call) => session(use(call), call.operands.length > 1 ? call.operands.slice(1) : ["bash", "--login"]),
    harness: (call) => {
      const brain = use(call);
      return session(brain, [...interactiveCommand(brain.harness), ...call.operands.slice(1)]);
    },
    status: ({ json }) => showStatus(site, json),
    logs: () =>
      stopContainer("logs", "a job's output goes to its container's log", "use `docker logs` or `kubectl logs`"),
  };
}

function showStatus({ install, brains, state: folder }: Site, json: boolean): number {
  const jobs = brains.flatMap(({ name: brain, jobs }) =>
    jobs.map(({ name: job, timing, task }) => {
      const last = lastRun(folder, brain, job);
      if (task) return { brain, job, state: new TaskRecords(install.root, folder, brain, job).state(), ...last };
      const running =
        attempt(["flock", "--nonblock", "--shared", `${folder}/${brain}-${job}.lock`, "true"]).status === 1;
      const state = running
        ? "running"
        : timing.restarts || (last.lastResult ?? "success") !== "success"
          ? "failed"
          : "idle";
      return { brain, job, state, ...last };
    }),
  );
  const rows = brains.flatMap(({ name, jobs: own }) =>
    own.length === 0
      ? [[name]]
      : jobs.filter(({ brain }) => brain === name).map((job) => Object.values(job).map((cell) => cell ?? "-")),
  );
  process.stdout.write(
    json
      ? `${JSON.stringify({ brains: brains.map(({ name }) => ({ name })), jobs })}\n`
      : printable(table([["BRAIN", "JOB", "STATE", "LAST ENDED", "RESULT"], ...rows])),
  );
  return jobs.some(({ state }) => state === "failed") ? EXIT.pending : EXIT.clean;
}
