import { randomUUID } from "node:crypto";
import { Transform } from "node:stream";
import { join } from "shlex";
import type { Report } from "../core/report";
import type { Values } from "../features/values/references";
import { HAS_RUNTIME, splitScript } from "../targets/host/render/script";

/**
 * How a host script travels: the command is constant, and standard input holds the script's length, the script, and
 * then whatever the script itself reads. So nothing is written to the host first, and no value is in an argument.
 */
const RECEIVE = 'read -r size; eval "$(head -c "$size")"';
const ELEVATE = '[ "$(id -u)" = 0 ] || set -- sudo -n "$@"; exec "$@"';
const ELEVATE_IF_ALLOWED = `[ "$(id -u)" = 0 ] || sudo -n true >/dev/null 2>&1 || exec "$@"; ${ELEVATE}`;

/** "if allowed" is for a brain's operators, who may have no sudo. */
export type Elevation = "required" | "if allowed";

export function asRoot(argv: readonly string[], elevation: Elevation = "required"): string[] {
  return ["sh", "-c", elevation === "required" ? ELEVATE : ELEVATE_IF_ALLOWED, "sh", ...argv];
}

/**
 * A command line that sh, fish and tcsh all read alike, since sshd hands it to the user's login shell. What one of them
 * would change inside single quotes travels as an octal escape, and sh reads the rest.
 */
export function loginCommand(argv: readonly string[]): string {
  const octal = (byte: number): string => `\\0${byte.toString(8).padStart(3, "0")}`;
  const line = join([...argv]).replace(/[\\'!\p{C}]/gu, (sign) => [...Buffer.from(sign)].map(octal).join(""));
  return `sh -c 'eval "exec $(printf %b "$1")"' sh '${line}'`;
}

export function receiver(args: readonly string[]): string[] {
  return ["sh", "-c", RECEIVE, "horizon_aios_provision", ...args];
}

export function envelope(script: string, values?: Partial<Values>): string {
  return `${Buffer.byteLength(script)}\n${script}${values ? JSON.stringify(values) : ""}`;
}

/** As `envelope`, but the runtime travels only if the host does not say that it has it. */
export function leanEnvelope(
  script: string,
  values?: Partial<Values>,
): { input: string; answer(said: string): Buffer } {
  const { head, runtime } = splitScript(script);
  const rest = Buffer.from(values ? JSON.stringify(values) : "");
  return {
    input: envelope(head),
    answer: (said) =>
      Buffer.concat(said.includes(HAS_RUNTIME) ? [Buffer.from("-"), rest] : [Buffer.from("+"), runtime, rest]),
  };
}

/** A package manager, or with `@pulumi/command` a login shell, may print beside the script's JSON. */
export function findReport(output: string): Report | undefined {
  const line = /\{"version":1,"command":.*/.exec(output)?.[0];
  try {
    return JSON.parse(line ?? "") as Report;
  } catch {
    return undefined;
  }
}

/*
 * A login's start-up files, its logout script and sudo all print on a command's streams. So the command's own output
 * travels between two marks, and the rest is dropped.
 */

/** Enough to explain why a command never started. */
const MOST_NOISE = 64 * 1024;

export class Frame {
  private readonly id = randomUUID();
  /** No argument holds its first byte, so the mark never appears in a process list or a shell's trace. */
  readonly mark = Buffer.from(`\x01${this.id}`);

  /** A terminal has one stream for both outputs, and so gets each mark once. What Ctrl-C does is up to the command. */
  around(argv: readonly string[], terminal: boolean): string[] {
    const print = `printf "\\001%s" ${this.id}`;
    const mark = terminal ? print : `${print}; ${print} >&2`;
    return ["sh", "-c", `trap : INT; ${mark}; "$@"; status=$?; ${mark}; exit $status`, "sh", ...argv];
  }
}

/** Passes on what is between the two marks, or with no mark everything. The event "inside" shows it without taking it. */
export class Unframer extends Transform {
  state: "before" | "inside" | "after";
  /** The end of what came outside the frame. */
  noise: Buffer = Buffer.alloc(0);
  /** The last bytes read, held back because they may start a mark. */
  private held: Buffer = Buffer.alloc(0);

  constructor(private readonly mark?: Buffer) {
    super();
    this.state = mark ? "before" : "inside";
  }

  override _transform(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    const { mark } = this;
    let rest = Buffer.concat([this.held, chunk]);
    for (let at; mark && this.state !== "after" && (at = rest.indexOf(mark)) >= 0;) {
      this.route(rest.subarray(0, at));
      rest = rest.subarray(at + mark.length);
      this.state = this.state === "before" ? "inside" : "after";
    }
    const last = mark ? rest.lastIndexOf(mark.subarray(0, 1)) : -1;
    const sure = last >= 0 && mark?.indexOf(rest.subarray(last)) === 0 ? last : rest.length;
    this.route(rest.subarray(0, sure));
    this.held = rest.subarray(sure);
    done();
  }

  override _flush(done: () => void): void {
    this.route(this.held);
    done();
  }

  private route(data: Buffer): void {
    if (this.state !== "inside") this.noise = Buffer.concat([this.noise, data]).subarray(-MOST_NOISE);
    else if (data.length > 0) {
      this.emit("inside", data);
      this.push(data);
    }
  }
}
