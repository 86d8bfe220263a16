import { type FaultCode, refuse } from "../core/faults";
import type { Report } from "../core/report";
import type { Values } from "../features/values/references";
import { stripDescriptorPaths } from "../runtime/linux/errors";
import { HAS_RUNTIME, WANTS_RUNTIME } from "../targets/host/render/script";
import { HOST } from "../targets/paths";
import type { Connection } from "./connection";
import { envelope, findReport, leanEnvelope, receiver } from "./envelope";
import { type Exchange, exchange, type Reply } from "./ssh";

export interface HostCall extends Pick<Exchange, "upload" | "download"> {
  /** The binding's label, for messages. */
  readonly construct: string;
  /** Absent for this machine. */
  readonly connection?: Connection;
  /** When absent, the script that the last apply left on the host is run. */
  readonly script?: string;
  readonly args: readonly string[];
  readonly values?: Partial<Values>;
  /** A brain's operators may make this call too, so it needs no root. */
  readonly forOperators?: boolean;
}

const NOT_FOUND = 127;

/** Runs one command of the host script, over one connection. */
export async function callHost({
  construct,
  connection,
  script,
  args,
  values,
  forOperators,
  ...streams
}: HostCall): Promise<Report> {
  const all = [...args, "--json", ...(values ? ["--values-on-stdin"] : [])];
  const isStream = streams.upload !== undefined || streams.download !== undefined;
  const job =
    script === undefined
      ? {
          argv: [...(forOperators ? ["env", HOST.operatorCommand] : [HOST.command]), ...all],
          input: values ? JSON.stringify(values) : "",
        }
      : { argv: receiver(all), ...(isStream ? { input: envelope(script, values) } : leanEnvelope(script, values)) };
  const reply = await exchange(construct, connection, {
    ...job,
    ...streams,
    asRoot: forOperators ? "if allowed" : "required",
  });
  return findReport(streams.download === undefined ? reply.stdout : reply.stderr) ?? explainFailure(construct, reply);
}

/** Runs a command of the installed script on our own streams, as an administrator or an operator. Returns its status. */
export async function attachToHost(
  construct: string,
  connection: Connection | undefined,
  args: readonly string[],
  terminal: boolean,
  input: string = "",
): Promise<number> {
  const argv = ["env", HOST.operatorCommand, ...args];
  const attach = terminal ? "terminal" : "streams";
  const reply = await exchange(construct, connection, { argv, input, attach, asRoot: "if allowed" });
  if (/^(env: .*horizon-aios|sudo: (a password is required|.*must have a tty))/m.test(reply.stderr))
    explainFailure(construct, reply);
  process.stderr.write(reply.stdout + reply.stderr);
  return reply.status;
}

/** Explains a run that gave no report. It matches only what Node, the shell and sudo print. */
function explainFailure(construct: string, { status, stdout, stderr }: Reply): never {
  const whole = stderr.trim() || stdout.replace(HAS_RUNTIME, "").replace(WANTS_RUNTIME, "").trim();
  const output = whole.slice(-2000);
  const stop = (code: FaultCode, field: string, problem: string, fix = "remove the cause, and run it again"): never =>
    refuse(code, { construct, field, problem, fix });

  // Node prints a stack trace when it runs out of memory, and for an error that a script of release 0.1.0 does not catch.
  if (/^\s+at .*:\d+/m.test(whole) && !process.env.HORIZON_TRACE) {
    const cause = /^(\w*Error|FATAL ERROR)\b.*/m.exec(whole)?.[0] ?? "no cause given";
    stop(
      "failed",
      "host",
      `the host script crashed with status ${status} (${stripDescriptorPaths(cause).slice(-2000)})`,
    );
  }
  const namesOurCommand = [HOST.command, HOST.operatorCommand].some((path) => output.includes(path));
  if (namesOurCommand && (status === NOT_FOUND || output.includes("command not found"))) {
    const fix = "apply first; or give plan and verify the declaration's file, and export --root";
    stop("not-found", "host", "this host has no install of ours", fix);
  }
  if (/^sudo: .*must have a tty/m.test(output)) {
    const fix = "with visudo, add the line `Defaults:USER !requiretty` for this user";
    stop("permission", "connection.user", "cannot use sudo without a terminal, as the host sets requiretty", fix);
  }
  if (/^sudo: (?!unable to resolve)|not in the sudoers|sudo: not found/m.test(output)) {
    const fix = "log in as root, or give the user NOPASSWD sudo; a brain's operators need neither for its own commands";
    stop("permission", "connection.user", `is not root, and cannot use sudo without a password (${output})`, fix);
  }
  // The script's shell preamble cannot write a report, so its message is passed on whole.
  return stop("failed", "host", `the host script ended with status ${status} (${output})`);
}
