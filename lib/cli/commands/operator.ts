import type { Command } from "commander";
import { AUDIT_FILTERS } from "../choices";
import type { TargetOptions } from "../target";
import { command, lazily, onAnyTarget, onHost, wholeNumber } from "./options";

const HOST = "--host aios.example.com";

const SESSIONS = {
  shell: ["open a shell, or run a command, as a brain", "-- ls -l"],
  harness: ["open a brain's harness", "-- --version"],
} as const;

const TASK_CONTROLS = {
  watch: "follow a long task until it ends",
  approve: "let a long task go on past its gate",
  cancel: "end a long task for good; its files stay",
};

const forward = lazily(async () => (await import("../operate.js")).forward);

export function addOperatorCommands(program: Command): void {
  onAnyTarget(command(program, "status", "show the brains, their jobs and the monitor", HOST)).action(
    (options: TargetOptions) => forward(options, ["status"]),
  );

  onAnyTarget(command(program, "run", "run a job now, and wait for it", `code_review pr_status ${HOST}`))
    .arguments("<brain> <job>")
    .action(lazily(async () => (await import("../operate.js")).runJob));

  onHost(command(program, "logs", "show the output of a brain's jobs", `code_review pr_status ${HOST}`))
    .arguments("<brain> [job]")
    .option("--lines <count>", "how many of the newest lines", wholeNumber(0, 2 ** 31 - 1), 200)
    .action((brain: string, job: string | undefined, options: TargetOptions & { lines: number }) =>
      forward(options, ["logs", `--lines=${options.lines}`], [brain, job]),
    );

  for (const [name, [description, rest]] of Object.entries(SESSIONS)) {
    const example = `code_review ${HOST}`;
    onAnyTarget(command(program, name, `${description}, with its secrets`, example, `${example} ${rest}`))
      .arguments("<brain> [arguments...]")
      .action((brain: string, rest: string[], options: TargetOptions) =>
        forward(options, [name], [brain, ...rest], true),
      );
  }

  const audit = onAnyTarget(
    command(program, "audit", "filter and summarise the audit records", `--since 24h --others ${HOST}`),
  );
  for (const [name, description] of Object.entries(AUDIT_FILTERS)) audit.option(`--${name} <value>`, description);
  audit
    .option("--others", "leave out the changes of our own applies")
    .option("--denied", "list the denied hosts, ready to paste into egress")
    .option("--verify", "check the hash chains instead")
    .option("--dir <folder>", "read a copy of horizon_system/logs, in place of --host")
    .action(lazily(async () => (await import("../audit.js")).showAudit));

  for (const [name, description] of Object.entries(TASK_CONTROLS)) {
    onAnyTarget(command(program, name, description, `code_review migrate ${HOST}`))
      .arguments("<brain> <task>")
      .action((brain: string, task: string, options: TargetOptions) => forward(options, [name], [brain, task]));
  }
}
