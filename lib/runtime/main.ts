import { isHorizonError, refuse } from "../model/faults";
import type { Model } from "../model/model";
import { renderReport } from "../targets/host/render/report-text";
import { EXIT, type Report, reportOf } from "../targets/host/report";
import { adopt } from "./commands/adopt";
import { type Invocation, misuse, parseInvocation, USAGE } from "./commands/invocation";
import { nightly } from "./commands/nightly";
import { apply, destroy, plan, verify } from "./commands/reconcile";
import { exportWork, importWork } from "./commands/transfer";

const COMMANDS = new Map<string, (invocation: Invocation) => Report>(
  Object.entries({ plan, apply, verify, destroy, nightly, adopt, export: exportWork, import: importWork }),
);

/** The host script calls this with the runtime's source, its declaration and its arguments. */
export function main(program: string, model: Model, args: string[]): void {
  if (args.includes("--help") || args.includes("-h")) {
    process.stdout.write(USAGE);
    return;
  }
  const report = dispatch(program, model, args);
  process.exitCode = report.status;
  // An export's standard output is the archive.
  const stream = report.command === "export" ? process.stderr : process.stdout;
  if (args.includes("--json")) {
    stream.write(`${JSON.stringify(report)}\n`);
    return;
  }
  const { out, errors } = renderReport(report);
  if (out) stream.write(out);
  if (errors) process.stderr.write(errors);
}

function dispatch(program: string, model: Model, args: string[]): Report {
  let command = "";
  try {
    const invocation = parseInvocation(program, model, args);
    command = invocation.command;
    const perform =
      COMMANDS.get(command) ?? misuse(command ? `there is no command "${command}"` : "no command was given");
    const [extra] = invocation.operands.slice(command === "export" || command === "import" ? 1 : 0);
    if (extra !== undefined) misuse(`${command} does not take "${extra}"`);
    if (process.geteuid?.() !== 0) {
      refuse({ construct: "Host script", field: "user", problem: `${command} needs root`, fix: "run it with sudo" });
    }
    process.umask(0o077);
    // Most probes fail, and a stack trace costs several times the system call. Node raises a limit that it can write.
    if (!process.env.HORIZON_TRACE) Object.defineProperty(Error, "stackTraceLimit", { value: 0, writable: false });
    return perform(invocation);
  } catch (error) {
    if (!isHorizonError(error)) throw error;
    return reportOf(command, { status: EXIT.error, faults: error.faults });
  }
}
