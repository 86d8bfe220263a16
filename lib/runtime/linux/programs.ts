import { spawnSync, type SpawnSyncOptions } from "node:child_process";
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

export function attempt([program = "", ...args]: readonly string[], options: RunOptions = {}): Outcome {
  const { descriptors = [], tolerates, env, stdin, stdout, ...rest } = options;
  const result = spawnSync(program, args, {
    cwd: "/",
    ...rest,
    env: { ...plainEnvironment(), ...env },
    stdio: [stdin ?? (rest.input === undefined ? "ignore" : "pipe"), stdout ?? "pipe", "pipe", ...descriptors],
    maxBuffer: 256 * 1024 * 1024,
    killSignal: "SIGKILL",
  });
  const stderr = String(result.stderr ?? "").trim() || (result.error?.message ?? "");
  const [code] = ERRNO_TEXTS.find(([, words]) => words.test(stderr)) ?? [];
  return { status: result.status ?? -1, stdout: result.stdout ?? Buffer.alloc(0), stderr, code };
}

export function run(argv: readonly string[], options: RunOptions = {}): string {
  const outcome = attempt(argv, options);
  const { status, stdout, stderr } = outcome;
  if (status === 0 || options.tolerates?.includes(status)) return stdout.toString();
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
