import { execFile, spawnSync, type SpawnSyncOptions } from "node:child_process";
import type { Owner } from "../../targets/access/permissions";

export interface RunOptions extends Pick<SpawnSyncOptions, "cwd" | "input" | "timeout" | "env"> {
  /** The program finds these at `inherited(0)`, `inherited(1)` and so on. */
  readonly descriptors?: readonly number[];
  /** Exit statuses other than 0 that also mean success. */
  readonly tolerates?: readonly number[];
  readonly stdin?: number;
  readonly stdout?: number;
}

export interface Outcome {
  /** -1 when the program could not start, or was killed. */
  readonly status: number;
  readonly stdout: Buffer;
  readonly stderr: string;
  /** The errno that the program reported, if it is one that callers act on. */
  readonly code?: string;
}

/** Programs run in the C locale, so these are strerror's own words. */
const ERRNO_TEXTS = [
  ["ENOSPC", /No space left|ENOSPC/i],
  ["EDQUOT", /quota exceeded|EDQUOT/i],
  ["ENOTSUP", /not supported/],
] as const;

/** An error with the `code` that a failed system call would have. */
export function programError(message: string, { code }: Outcome): Error {
  return Object.assign(new Error(message), { code });
}

/** The path by which a program reaches the inode behind one of its `descriptors`, whatever has become of its name. */
export function inherited(index: number): string {
  return `/proc/self/fd/${3 + index}`;
}

export function plainEnvironment(): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, HOME: "/root", LC_ALL: "C" };
}

const SPAWNING = { cwd: "/", maxBuffer: 256 * 1024 * 1024, killSignal: "SIGKILL" } as const;

export function attempt([program = "", ...args]: readonly string[], options: RunOptions = {}): Outcome {
  const { descriptors = [], tolerates, env, stdin, stdout, ...rest } = options;
  const result = spawnSync(program, args, {
    ...SPAWNING,
    ...rest,
    env: { ...plainEnvironment(), ...env },
    stdio: [stdin ?? (rest.input === undefined ? "ignore" : "pipe"), stdout ?? "pipe", "pipe", ...descriptors],
  });
  const stderr = String(result.stderr ?? "").trim() || (result.error?.message ?? "");
  return outcomeOf(result.status ?? -1, stderr, result.stdout ?? undefined);
}

/** As `attempt`, for programs that run side by side. */
export function attemptAsync(
  [program = "", ...args]: readonly string[],
  { input, timeout }: Pick<RunOptions, "input" | "timeout">,
): Promise<Outcome> {
  return new Promise((resolve) => {
    const options = { ...SPAWNING, timeout, env: plainEnvironment(), encoding: "buffer" } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      const status = typeof error?.code === "number" ? error.code : error ? -1 : 0;
      // The message of an error with a status only repeats the command line.
      const cause = status === -1 ? String(error?.code ?? error?.signal) : "";
      resolve(outcomeOf(status, String(stderr).trim() || cause, stdout));
    });
    // A program may end before it has read all; its status says why.
    child.stdin?.on("error", () => undefined).end(input);
  });
}

export function outcomeOf(status: number, stderr: string, stdout: Buffer = Buffer.alloc(0)): Outcome {
  return { status, stdout, stderr, code: ERRNO_TEXTS.find(([, words]) => words.test(stderr))?.[0] };
}

export function run(argv: readonly string[], options: RunOptions = {}): string {
  return outputOf(argv, attempt(argv, options), options.tolerates);
}

/** Throws if the program failed. */
export function outputOf(argv: readonly string[], outcome: Outcome, tolerates?: readonly number[]): string {
  const { status, stdout, stderr } = outcome;
  if (status === 0 || tolerates?.includes(status)) return stdout.toString();
  throw programError(`${argv[0]} failed (${status}): ${stderr.slice(-2000)}`, outcome);
}

/** Runs `argv` as an account, in a session of its own so that it cannot reach root's terminal. */
export function asAccount({ uid, gid }: Owner, argv: readonly string[], groups: "init" | "clear" = "init"): string[] {
  if (uid === 0) return [...argv];
  return [
    "setsid",
    "--wait",
    "setpriv",
    `--reuid=${uid}`,
    `--regid=${gid}`,
    `--${groups}-groups`,
    "--no-new-privs",
    ...argv,
  ];
}

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}
