import type { Values } from "../model/model";
import type { Report } from "../targets/host/report";

/**
 * How a host script travels: the command is constant, and standard input holds the script's length, the script, and
 * then whatever the script itself reads. So nothing is written to the host first, and no value is in an argument.
 */
const RECEIVE = 'read -r size; eval "$(head -c "$size")"';
const ELEVATE = '[ "$(id -u)" = 0 ] || set -- sudo -n "$@"; exec "$@"';

export function asRoot(argv: readonly string[]): string[] {
  return ["sh", "-c", ELEVATE, "sh", ...argv];
}

export function receiver(args: readonly string[]): string[] {
  return asRoot(["sh", "-c", RECEIVE, "horizon_aios_provision", ...args]);
}

export function envelope(script: string, values?: Partial<Values>): string {
  return `${Buffer.byteLength(script)}\n${script}${values ? JSON.stringify(values) : ""}`;
}

/** A login shell may print a greeting before the script's JSON. */
export function findReport(output: string): Report | undefined {
  const line = /\{"version":1,"command":.*/.exec(output)?.[0];
  return line === undefined ? undefined : (JSON.parse(line) as Report);
}
