import { hostname } from "node:os";
import { type JobModel, routesOf } from "../../model/model";
import { resolveWebhook } from "../../model/values";
import { workspaceOf } from "../../posture/layout";
import { HOST } from "../../targets/host/host-paths";
import { EXIT } from "../../targets/host/report";
import { recordActivity } from "../audit/chain";
import { noteLastRun } from "../audit/last-runs";
import { observeAccounts } from "../observe/accounts";
import { asAccount, attempt } from "../system/programs";
import { type Invocation, readValues } from "./invocation";

/* systemd runs these as root, around each run of a job. They take no lock: an apply may be waiting for them. */

/** All tries together must fit in the unit's TimeoutStopSec. */
const TRIES = 3;
const TRY_TIMEOUT = 4_000;
const PAUSE = 1_000;
const COMMAND_TIMEOUT = 15_000;

function subject({ operands: [brain = "", job = ""] }: Invocation): {
  brain: string;
  job: string;
  invocation_id?: string;
} {
  return { brain, job, invocation_id: process.env.INVOCATION_ID };
}

export function jobStarted(invocation: Invocation): number {
  recordActivity(invocation.model.root, [{ event: "job_started", ...subject(invocation) }]);
  return EXIT.clean;
}

export async function jobFinished(invocation: Invocation): Promise<number> {
  const { model } = invocation;
  const about = subject(invocation);
  const { SERVICE_RESULT: result = "unknown", EXIT_STATUS: exit_status } = process.env;
  const outcome = result === "success" ? "success" : "failure";
  const record = { event: "job_finished", ...about, outcome, result, exit_status };
  const job = model.brains.find(({ name }) => name === about.brain)?.jobs.find(({ name }) => name === about.job);

  // A full disk, which stops the record, must not also stop the word of it.
  try {
    recordActivity(model.root, [record]);
    if (job) noteLastRun(model.root, about.brain, job.name, result);
  } finally {
    const text = `Job ${about.job} of ${about.brain} on ${hostname()}: ${result === "success" ? result : `failed (${result})`}.`;
    const message = JSON.stringify({ text, host: hostname(), install: model.id, ts: new Date(), ...record });
    const error = job && (await deliver(invocation, job, outcome, message));
    if (error) {
      console.error(`The job's result could not be delivered: ${error}`);
      recordActivity(model.root, [{ event: "notify_failed", ...about, error }]);
    }
  }
  return EXIT.clean;
}

/** Returns why it failed, in words that do not hold the URL. */
async function deliver(
  invocation: Invocation,
  job: JobModel,
  outcome: "success" | "failure",
  message: string,
): Promise<string | undefined> {
  const route = routesOf(job)[outcome];
  if (route === "silent") return undefined;
  if ("command" in route) return runRoute(invocation, route.command, message);

  const url = resolveWebhook(route.webhook, readValues(invocation, true));
  let error = await post(url, message);
  for (let tried = 1; error !== undefined && tried < TRIES; tried++) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    error = await post(url, message);
  }
  return error;
}

function runRoute(invocation: Invocation, command: readonly string[], input: string): string | undefined {
  const { brain } = subject(invocation);
  const account = observeAccounts([brain]).users.get(brain);
  if (!account) return "the brain has no account";
  const argv = asAccount(account, ["sh", "-ec", `. ${HOST.profile}; cd "$HOME"; exec "$@"`, "sh", ...command]);
  const env = { HOME: workspaceOf(invocation.model.root, brain), LOGNAME: brain, USER: brain };
  const { status, stderr } = attempt(argv, { input: `${input}\n`, env, timeout: COMMAND_TIMEOUT });
  return status === 0 ? undefined : `the command ended with status ${status}: ${stderr.slice(0, 200)}`;
}

async function post(url: string, body: string): Promise<string | undefined> {
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetch(url, {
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
