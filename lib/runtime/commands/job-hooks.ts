import { hostname } from "node:os";
import { type JobModel, routesOf } from "../../model/model";
import { resolveWebhook } from "../../model/values";
import { EXIT } from "../../targets/host/report";
import { recordActivity } from "../audit/chain";
import { noteLastRun } from "../audit/last-runs";
import { inBrainUnit } from "../system/brain-unit";
import { attempt } from "../system/programs";
import { type Invocation, readValues } from "./invocation";

/* systemd runs these as root, around each run of a job. They take no lock: an apply may be waiting for them. */

/** All tries together must fit in the unit's TimeoutStopSec. */
const TRIES = 3;
const TRY_TIMEOUT = 4_000;
const PAUSE = 1_000;
const COMMAND_SECONDS = 15;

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
  const { root, brains } = invocation.model;
  const brain = brains.find(({ name }) => name === subject(invocation).brain);
  const limits = [`--property=RuntimeMaxSec=${COMMAND_SECONDS}`, "--property=TimeoutStopSec=1"];
  const outcome = brain && attempt(inBrainUnit(root, brain, command, limits), { input: `${input}\n` });
  return outcome?.status === 0
    ? undefined
    : `the command failed, or ran past ${COMMAND_SECONDS} s (status ${outcome?.status})`;
}

async function post(address: string, body: string): Promise<string | undefined> {
  try {
    // fetch takes no credentials in a URL.
    const url = new URL(address);
    const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
    url.username = url.password = "";
    const headers = { "content-type": "application/json", ...(login && { authorization: `Basic ${login}` }) };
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
