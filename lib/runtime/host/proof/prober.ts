import { constants } from "node:fs";
import { constants as system } from "node:os";
import type { Actor } from "../../../targets/host/proof/actors";
import { PROBE_MARK } from "../../../targets/paths";
import { O_TMPFILE } from "../../linux/descriptors";
import { errnoName } from "../../linux/errors";
import { attempt, attemptAsync, type Outcome } from "../../linux/programs";
import PROBER from "./prober.pl";

const { O_RDONLY, O_WRONLY, O_APPEND, O_NOATIME, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const PROMPT = O_NONBLOCK | O_NOCTTY;
const QUIET = O_NOFOLLOW | PROMPT;
/** A file system that hangs must not hang the proof. */
const MOST_MILLISECONDS = 120_000;

const NUMBERS = {
  r: O_RDONLY | QUIET,
  w: O_WRONLY | QUIET,
  p: O_WRONLY | O_APPEND | QUIET,
  t: O_WRONLY | O_TMPFILE | QUIET,
  // Only a file's owner may ask for O_NOATIME.
  o: O_RDONLY | O_NOATIME | QUIET,
  l: O_RDONLY | PROMPT,
  m: O_WRONLY | PROMPT,
  nonblocking: O_NONBLOCK,
  mark: PROBE_MARK,
  seconds: 5,
  EINPROGRESS: system.errno.EINPROGRESS,
  ETIMEDOUT: system.errno.ETIMEDOUT,
  EPERM: system.errno.EPERM,
  ENOSYS: system.errno.ENOSYS,
};

/** The records of one account, as `prober.pl` takes them, with one character for each byte. With no actor, ours. */
export interface ProbeBatch {
  readonly actor?: Pick<Actor, "uid" | "gid" | "groups">;
  readonly records: readonly string[];
}

export interface Result {
  /** Absent where it worked. An errno's name, or why the prober did not run. */
  readonly failure?: string;
  readonly answer?: string;
}

const COMMAND = ["perl", "-e", PROBER, ...Object.entries(NUMBERS).flat().map(String)];

/** For each batch, the result of each record. */
export function runProber(batches: readonly ProbeBatch[], descriptors?: readonly number[]): Result[][] {
  const input = inputOf(batches);
  if (input.length === 0) return batches.map(() => []);
  return resultsOf(batches, attempt(COMMAND, { input, timeout: MOST_MILLISECONDS, descriptors }));
}

/** `launch` puts the prober's command line inside another, which chooses the account. */
export async function launchProber(
  records: readonly string[],
  launch: (argv: string[]) => string[],
): Promise<Result[]> {
  const batches = [{ records }];
  const outcome = await attemptAsync(launch(COMMAND), { input: inputOf(batches), timeout: MOST_MILLISECONDS });
  return resultsOf(batches, outcome).flat();
}

function inputOf(batches: readonly ProbeBatch[]): Buffer {
  const parts = batches.map(({ actor, records }) =>
    records.length === 0
      ? ""
      : `${actor ? `a${[actor.uid, actor.gid, ...actor.groups].join(" ")}\0` : ""}${records.join("\0")}\0`,
  );
  return Buffer.from(parts.join(""), "latin1");
}

function resultsOf(batches: readonly ProbeBatch[], { status, stdout, stderr }: Outcome): Result[][] {
  const count = batches.reduce((sum, { records }) => sum + records.length, 0);
  const lines = stdout.toString("latin1").split("\0");
  if (status !== 0 || lines.length !== count + 1) {
    const failed = { failure: `the prober failed (${stderr.split("\n")[0] || `status ${status}`})` };
    return batches.map(({ records }) => records.map(() => failed));
  }
  const known = new Map<string, Result>();
  let next = 0;
  return batches.map(({ records }) =>
    records.map(() => {
      const line = lines[next++] ?? "";
      return known.get(line) ?? (known.set(line, parseResult(line)).get(line) as Result);
    }),
  );
}

function parseResult(line: string): Result {
  const errno = parseInt(line);
  return { failure: errno === 0 ? undefined : errnoName(errno), answer: line.slice(`${errno} `.length) };
}
