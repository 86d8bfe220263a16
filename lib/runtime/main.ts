import { isHorizonError, refuse } from "../model/faults";
import type { Model } from "../model/model";
import { layoutOf } from "../posture/layout";
import { EXIT, type Report, reportOf } from "../targets/host/report";
import { newestName } from "../targets/host/state/ledger";
import { logNetwork } from "./audit/network-log";
import { audit } from "./audit/query";
import { prune } from "./audit/retention";
import { adopt } from "./commands/adopt";
import { finish } from "./commands/finish";
import { type Invocation, misuse, parseInvocation, USAGE } from "./commands/invocation";
import { jobFinished, jobStarted } from "./commands/job-hooks";
import { controlTask, keepOnHost } from "./commands/long-tasks";
import { nightly } from "./commands/nightly";
import { openHarness, openShell, refuseOperator, runJob, showLogs, showStatus } from "./commands/operate";
import { apply, destroy, plan, verify } from "./commands/reconcile";
import { exportWork, importWork } from "./commands/transfer";
import { Monitor } from "./monitor/monitor";
import { refusedDirectly } from "./system/firewall";
import { readLedger } from "./system/ledger-store";

interface Command {
  /** Returns a report for us to print, or prints for itself and returns the exit status. */
  readonly perform: (invocation: Invocation) => Report | number | Promise<Report | number>;
  readonly operands?: number;
  /** A brain's operators may use it, through `operate`. */
  readonly forOperators?: boolean;
}

function monitor({ model }: Invocation): number {
  process.title = "horizon_aios_monitor";
  new Monitor(model).start();
  return EXIT.clean;
}

function auditHost({ model, options }: Invocation): Promise<number> {
  const layout = layoutOf(model.root);
  return audit(layout.logs, options, () => {
    const names = new Map(readLedger(layout)?.brains.map((record) => [record.uid, newestName(record)]));
    return refusedDirectly().map(({ uid, destination }) => ({ brain: names.get(uid) ?? `${uid}`, destination }));
  });
}

const COMMANDS = new Map<string, Command>([
  ...Object.entries({ plan, apply, verify, destroy, nightly, adopt, monitor }).map(
    ([name, perform]): [string, Command] => [name, { perform }],
  ),
  ["export", { perform: exportWork, operands: 1 }],
  ["import", { perform: importWork, operands: 1 }],
  ["audit", { perform: auditHost }],
  ["network-log", { perform: ({ model }) => logNetwork(model.root) }],
  ["prune", { perform: ({ model }) => reportOf("prune", { notices: [`Deleted ${prune(model)} files.`] }) }],
  ["job-started", { perform: jobStarted, operands: 2 }],
  ["job-finished", { perform: jobFinished, operands: 2 }],
  ["keep-task", { perform: keepOnHost, operands: 2 }],
  ...["watch", "approve", "cancel"].map((name): [string, Command] => [
    name,
    { perform: controlTask, operands: 2, forOperators: true },
  ]),
  ["status", { perform: showStatus, forOperators: true }],
  ["run", { perform: runJob, operands: 2, forOperators: true }],
  ["logs", { perform: showLogs, operands: 2, forOperators: true }],
  ["shell", { perform: openShell, operands: Infinity, forOperators: true }],
  ["harness", { perform: openHarness, operands: Infinity, forOperators: true }],
]);

/** The host script calls this with the runtime's source, its declaration and its arguments. */
export async function main(program: string, model: Model, args: string[]): Promise<void> {
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (flags.includes("--help") || flags.includes("-h")) return void process.stdout.write(USAGE);
  finish(await dispatch(program, model, args), flags.includes("--json"));
}

async function dispatch(program: string, model: Model, args: string[]): Promise<Report | number> {
  let name = "";
  try {
    const invocation = parseInvocation(program, model, args);
    name = invocation.command;
    const command = COMMANDS.get(name) ?? misuse(name ? `there is no command "${name}"` : "no command was given");
    if (invocation.asOperator && !command.forOperators) refuseOperator(invocation);
    const [extra] = invocation.operands.slice(command.operands ?? 0);
    if (extra !== undefined) misuse(`${name} does not take "${extra}"`);
    if (process.geteuid?.() !== 0) {
      refuse({ construct: "Host script", field: "user", problem: `${name} needs root`, fix: "run it with sudo" });
    }
    process.umask(0o077);
    // Most probes fail, and a stack trace costs several times the system call, even an empty one.
    // Node raises a limit that it can write.
    if (["apply", "verify", "nightly"].includes(name) && !process.env.HORIZON_TRACE) {
      Object.defineProperty(Error, "stackTraceLimit", { value: undefined, writable: false });
    }
    return await command.perform(invocation);
  } catch (error) {
    if (!isHorizonError(error)) throw error;
    return reportOf(name, { status: EXIT.error, faults: error.faults });
  }
}
