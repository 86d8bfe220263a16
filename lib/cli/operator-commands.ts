import { statSync } from "node:fs";
import type { Command } from "commander";
import { label, refuse } from "../model/faults";
import { LOG_STREAMS } from "../posture/layout";
import { dayFiles } from "../runtime/audit/chain";
import { audit, type Query } from "../runtime/audit/query";
import { asksForRequests, auditCompanions } from "../transport/companion-logs";
import { inMember, memberFor, membersOf } from "../transport/containers";
import { attachToHost } from "../transport/host-client";
import { anyTargetCommand, connectionOf, hostCommand, placeOf, TARGET, type TargetOptions } from "./target";

const AUDIT_FILTERS = {
  since: "an age such as 24h, or a UTC time",
  until: "the same",
  event: "events, separated by commas",
  path: "only changes at or below this path",
  brain: "only what concerns this brain",
  run: "only the changes of this apply",
} as const;

export async function forward(
  options: TargetOptions,
  args: string[],
  operands: (string | undefined)[] = [],
  terminal: boolean = false,
): Promise<void> {
  const given = operands.filter((operand) => operand !== undefined);
  const all = [...args, ...(options.json ? ["--json"] : []), "--", ...given];
  const [place, isTerminal] = [placeOf(options), terminal && process.stdin.isTTY];
  if (!place) return void (process.exitCode = await attachToHost(TARGET, connectionOf(options), all, isTerminal));
  // Where each brain has its own container, each knows only its own jobs.
  const own =
    args[0] === "status" ? (await membersOf(place)).filter(({ brain, state }) => brain && state !== "suspended") : [];
  for (const member of own.length > 0 ? own : [await memberFor(place, given[0])]) {
    const { status, stderr } = await inMember(place, member, all, { attach: isTerminal ? "terminal" : "streams" });
    process.stderr.write(stderr);
    process.exitCode ||= status;
  }
}

/** The commands for running a host day to day. They use the script that the last apply left there. */
export function addOperatorCommands(program: Command): void {
  const host = "--host aios.example.com";
  anyTargetCommand(program, "status", "show the brains, their jobs and the monitor", host).action(
    (options: TargetOptions) => forward(options, ["status"]),
  );

  anyTargetCommand(program, "run", "run a job now, and wait for it", `code_review pr_status ${host}`)
    .arguments("<brain> <job>")
    .action((brain: string, job: string, options: TargetOptions) => forward(options, ["run"], [brain, job]));

  hostCommand(program, "logs", "show the output of a brain's jobs", `code_review pr_status ${host}`)
    .arguments("<brain> [job]")
    .option("--lines <count>", "how many of the newest lines", "200")
    .action((brain: string, job: string | undefined, options: TargetOptions & { lines: string }) =>
      forward(options, ["logs", `--lines=${options.lines}`], [brain, job]),
    );

  for (const [name, description] of Object.entries({
    shell: "open a shell, or run a command, as a brain",
    harness: "open a brain's harness",
  })) {
    anyTargetCommand(program, name, `${description}, with its secrets`, `code_review ${host}`)
      .arguments("<brain> [arguments...]")
      .action((brain: string, rest: string[], options: TargetOptions) =>
        forward(options, [name], [brain, ...rest], true),
      );
  }

  const auditing = anyTargetCommand(
    program,
    "audit",
    "filter and summarise the audit records",
    `--since 24h --others ${host}`,
  );
  for (const [name, description] of Object.entries(AUDIT_FILTERS)) auditing.option(`--${name} <value>`, description);
  auditing
    .option("--others", "leave out the changes of our own applies")
    .option("--denied", "list the denied hosts, ready to paste into egress")
    .option("--verify", "check the hash chains instead")
    .option("--dir <folder>", "read a copy of horizon_system/logs, in place of --host")
    .action(async (options: TargetOptions & Query & { dir?: string }) => {
      const { dir } = options;
      const place = placeOf(options);
      if (place && dir === undefined && !options.verify && asksForRequests(options))
        return void (process.exitCode = await auditCompanions(place, options));
      if (dir === undefined) {
        const names = [...Object.keys(AUDIT_FILTERS), "others", "denied", "verify"] as (keyof Query)[];
        const flags = names.flatMap((name) =>
          options[name] ? [options[name] === true ? `--${name}` : `--${name}=${options[name]}`] : [],
        );
        return forward(options, ["audit", ...flags]);
      }
      if (statSync(dir) && LOG_STREAMS.every((stream) => dayFiles(dir, stream).length === 0)) {
        refuse({
          construct: label("Folder", dir),
          field: "--dir",
          problem: "holds no audit records",
          fix: "name the folder that holds horizon_aios_monitor",
        });
      }
      process.exitCode = await audit(dir, options);
    });
}
