import { refuse } from "../model/faults";
import type { Values } from "../model/model";
import { HOST } from "../targets/host/host-paths";
import type { Report } from "../targets/host/report";
import type { Connection } from "./connection";
import { asRoot, envelope, findReport, receiver } from "./envelope";
import { type Exchange, exchange, type Reply } from "./ssh";

export interface HostCall extends Pick<Exchange, "upload" | "download"> {
  /** The binding's label, for messages. */
  readonly construct: string;
  /** Absent for this machine. */
  readonly connection?: Connection;
  /** Absent for the script that the last apply left on the host. */
  readonly script?: string;
  readonly args: readonly string[];
  readonly values?: Partial<Values>;
}

const NOT_FOUND = 127;

/** Runs one command of the host script, over one connection. */
export async function callHost({ construct, connection, script, args, values, ...streams }: HostCall): Promise<Report> {
  const all = [...args, "--json", ...(values ? ["--values-on-stdin"] : [])];
  const job =
    script === undefined
      ? { argv: asRoot([HOST.command, ...all]), input: values ? JSON.stringify(values) : "" }
      : { argv: receiver(all), input: envelope(script, values) };
  const reply = await exchange(construct, connection, { ...job, ...streams });
  return findReport(streams.download === undefined ? reply.stdout : reply.stderr) ?? explain(construct, reply);
}

/** Runs a command of the installed script on our own streams, as an administrator or an operator. Returns its status. */
export async function attachToHost(
  construct: string,
  connection: Connection | undefined,
  args: readonly string[],
  terminal: boolean,
): Promise<number> {
  const argv = ["env", HOST.operatorCommand, ...args];
  const reply = await exchange(construct, connection, { argv, input: "", attach: terminal ? "terminal" : "streams" });
  if (/^(env: .*horizon-aios|sudo: a password is required)/m.test(reply.stderr)) explain(construct, reply);
  process.stderr.write(reply.stderr);
  return reply.status;
}

function explain(construct: string, { status, stdout, stderr }: Reply): never {
  const output = (stderr.trim() || stdout.trim()).slice(-2000);
  if (
    [HOST.command, HOST.operatorCommand].some((path) => output.includes(path)) &&
    (status === NOT_FOUND || output.includes("command not found"))
  ) {
    refuse({
      construct,
      field: "host",
      problem: "this host has no install of ours",
      fix: "apply first; or give plan and verify the declaration's file, and export --root",
    });
  }
  if (/^sudo: (?!unable to resolve)|not in the sudoers|sudo: not found/m.test(output)) {
    refuse({
      construct,
      field: "connection.user",
      problem: `is not root, and cannot use sudo without a password (${output})`,
      fix: "log in as root, or give the user NOPASSWD sudo; a brain's operators need neither for its own commands",
    });
  }
  // The script's preamble cannot write a report, but ends on a fix of its own.
  const [, said = output, fix = "remove the cause, and run it again"] = /^(.*)\. Fix: ([^\n]*)\.$/s.exec(output) ?? [];
  return refuse({ construct, field: "host", problem: `the host script ended with status ${status}: ${said}`, fix });
}
