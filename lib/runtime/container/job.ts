import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import type { JobSpec } from "../../targets/container/brain-spec";
import { EXIT } from "../../targets/host/report";
import { COMMAND_SECONDS, type Ending, type Outlets, reportResult, type Run } from "../audit/job-results";
import { loadVerdict } from "../audit/load-verdict";
import { attempt } from "../system/programs";
import { endSession } from "./process-tree";
import type { Launch, Resident, Site } from "./site";

export const GRACE_SECONDS = 20;
/** A longer timer fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;
const NEVER = new Promise<never>(() => undefined);

async function elapsed(seconds: number, ref: boolean): Promise<void> {
  for (let left = seconds * 1000; left > 0; left -= LONGEST_TIMER)
    await setTimeout(Math.min(left, LONGEST_TIMER), undefined, { ref });
}

/** Names each line, since many jobs write to one container's log. */
function relay(stream: Readable, to: NodeJS.WriteStream, prefix: string): void {
  let lineStart = true;
  stream.on("data", (data: Buffer) => {
    const text = data.toString("latin1");
    to.write((lineStart ? prefix : "") + text.replace(/\n(?=[^])/g, `\n${prefix}`), "latin1");
    lineStart = text.endsWith("\n");
  });
}

interface Limits {
  readonly seconds?: number;
  readonly graceSeconds: number;
  readonly stopped: Promise<unknown>;
}

export async function execute(
  { argv: [program = "", ...args], env, end }: Launch,
  prefix: string,
  input: string,
  limits: Limits,
): Promise<Ending> {
  try {
    const child = spawn(program, args, { env, cwd: "/" });
    relay(child.stdout, process.stdout, prefix);
    relay(child.stderr, process.stderr, prefix);
    child.stdin.on("error", () => undefined).end(input);
    const exited = once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>;
    const closed = once(child, "close");
    const timeout = limits.seconds === undefined ? NEVER : elapsed(limits.seconds, false);
    const cause = await Promise.race([
      exited.then(() => "exit"),
      timeout.then(() => "timeout"),
      limits.stopped.then(() => "stop"),
    ]);
    if (child.pid !== undefined) await endSession(child.pid, limits.graceSeconds);
    const [code, signal] = await exited;
    // A process that left the session may hold the pipes for ever.
    await Promise.race([closed, setTimeout(1000, undefined, { ref: false })]);
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
    const result = cause === "timeout" ? cause : code === 0 ? "success" : signal ? "signal" : "exit-code";
    return { result, exit_status: signal?.replace("SIG", "") ?? `${code}` };
  } finally {
    end();
  }
}

export function outletsOf(site: Site, brain: Resident, job: string): Outlets {
  const runCommand = async (command: readonly string[], input: string): Promise<number> => {
    const launch = site.launch(brain, undefined, false);
    const limits = { seconds: COMMAND_SECONDS, graceSeconds: 1, stopped: NEVER };
    const { result } = await execute(
      { ...launch, argv: [...launch.argv, ...command] },
      `${brain.name}/${job}: `,
      input,
      limits,
    );
    return result === "success" ? EXIT.clean : EXIT.error;
  };
  return { ...site, install: site.install.id, runCommand };
}

export function report(site: Site, brain: Resident, job: JobSpec, run: Run, ending: Ending): Promise<void> {
  return reportResult(outletsOf(site, brain, job.name), run, job, ending);
}

/** One run, with its records and its route. A scheduled run gives way to one that is under way; others wait for it. */
export async function runJob(site: Site, brain: Resident, job: JobSpec, scheduled: boolean): Promise<number> {
  const { restarts, jitterSeconds, timeoutSeconds } = job.timing;
  const prefix = `${brain.name}/${job.name}: `;
  if (scheduled) await elapsed(Math.random() * jitterSeconds, true);
  const lock = openSync(`${site.state}/${brain.name}-${job.name}.lock`, "a", 0o600);
  if (
    attempt(["flock", ...(scheduled && !restarts ? ["--nonblock"] : []), "3"], { descriptors: [lock] }).status !== 0
  ) {
    console.error(`${prefix}skipped, as the last run has not ended.`);
    return EXIT.clean;
  }

  const stopped = new Promise((resolve) => ["SIGTERM", "SIGINT"].forEach((signal) => process.on(signal, resolve)));
  const run = { brain: brain.name, job: job.name, invocation_id: randomUUID().replaceAll("-", "") };
  site.record({ event: "job_started", ...run });
  const ending = await execute(site.launch(brain, job, false), prefix, "", {
    seconds: timeoutSeconds,
    graceSeconds: GRACE_SECONDS,
    stopped,
  });
  // As under systemd, a daemon that is asked to stop has not failed.
  const result = restarts && ending.exit_status === "TERM" && ending.result === "signal" ? "success" : ending.result;

  const load_line =
    result === "success" && site.judges(job) ? loadVerdict(site.install.root, brain.name, job.name) : undefined;
  await report(site, brain, job, run, { ...ending, result, load_line });
  return result === "success" ? EXIT.clean : EXIT.error;
}
