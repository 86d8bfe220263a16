import { hostname } from "node:os";
import type { Route } from "../../model/automation-schema";
import { type JobModel, routesOf, type Values } from "../../model/model";
import { resolveWebhook } from "../../model/values";
import type { Fields } from "./chain";
import { noteLastRun } from "./last-runs";

/** All tries together must fit in the time that a job is given to stop. */
const TRIES = 3;
const TRY_TIMEOUT = 4_000;
const PAUSE = 1_000;
export const COMMAND_SECONDS = 15;

export interface Run {
  readonly brain: string;
  readonly job: string;
  readonly invocation_id?: string;
}

export interface Ending {
  /** In systemd's words: `success`, `exit-code`, `signal`, `timeout` and so on. */
  readonly result: string;
  readonly exit_status?: string;
  /** Of a prompt job that succeeded: whether it quoted the load line. */
  readonly load_line?: string;
}

/** As much of `fetch` as a webhook needs. */
export type Post = (
  url: URL,
  request: { method: "POST"; headers: Record<string, string>; body: string; redirect: "error"; signal: AbortSignal },
) => Promise<Pick<Response, "ok" | "status" | "body">>;

/** How results leave the place where jobs run. */
export interface Outlets {
  readonly install: string;
  /** The folder of each job's last result. */
  readonly state: string;
  readonly record: (fields: Fields) => void;
  readonly values: () => Values;
  /** @default fetch */
  readonly post?: Post;
  /** Runs a route's command as the brain, and returns its status. */
  readonly runCommand: (command: readonly string[], input: string) => number | Promise<number>;
}

/** Records the end of a run, and sends it along the job's route. */
export async function reportResult(
  outlets: Outlets,
  run: Run,
  job: Pick<JobModel, "notify"> | undefined,
  ending: Ending,
): Promise<void> {
  const { result } = ending;
  const outcome = result === "success" ? "success" : "failure";
  const record = { event: "job_finished", ...run, outcome, ...ending };
  // A full disk, which stops the record, must not also stop the word of it.
  try {
    outlets.record(record);
    if (job) noteLastRun(outlets.state, run.brain, run.job, result);
  } finally {
    const text = `Job ${run.job} of ${run.brain} on ${hostname()}: ${result === "success" ? result : `failed (${result})`}.`;
    if (job) await send(outlets, run, routesOf(job)[outcome], text, record);
  }
}

/** A long task that waits at a gate needs a person, as a failure does, and so takes that route. */
export async function reportPause(
  outlets: Outlets,
  run: Run,
  job: Pick<JobModel, "notify">,
  gate: string,
): Promise<void> {
  const record = { event: "job_paused", ...run, outcome: "paused", gate };
  outlets.record(record);
  const text = `Long task ${run.job} of ${run.brain} on ${hostname()} is paused (${gate}). Approve or cancel it.`;
  await send(outlets, run, routesOf(job).failure, text, record);
}

async function send(outlets: Outlets, run: Run, route: Route, text: string, record: object): Promise<void> {
  const message = JSON.stringify({ text, host: hostname(), install: outlets.install, ts: new Date(), ...record });
  const error = await deliver(outlets, route, message);
  if (!error) return;
  console.error(`The job's result could not be delivered: ${error}`);
  outlets.record({ event: "notify_failed", ...run, error });
}

/** Returns why it failed, in words that do not hold the URL. */
async function deliver(
  { runCommand, values, post: send = fetch }: Outlets,
  route: Route,
  message: string,
): Promise<string | undefined> {
  if (route === "silent") return undefined;
  if ("command" in route) {
    const status = await runCommand(route.command, `${message}\n`);
    return status === 0 ? undefined : `the command failed, or ran past ${COMMAND_SECONDS} s (status ${status})`;
  }
  const url = resolveWebhook(route.webhook, values());
  let error = await post(send, url, message);
  for (let tried = 1; error !== undefined && tried < TRIES; tried++) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    error = await post(send, url, message);
  }
  return error;
}

async function post(send: Post, address: string, body: string): Promise<string | undefined> {
  try {
    // fetch takes no credentials in a URL.
    const url = new URL(address);
    const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
    url.username = url.password = "";
    const headers = { "content-type": "application/json", ...(login && { authorization: `Basic ${login}` }) };
    const response = await send(url, {
      method: "POST",
      headers,
      body,
      redirect: "error",
      signal: AbortSignal.timeout(TRY_TIMEOUT),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `the webhook answered ${response.status}`;
  } catch (error) {
    const { name, cause } = error as Error & { cause?: NodeJS.ErrnoException };
    return `the webhook could not be reached (${cause?.code ?? name})`;
  }
}
