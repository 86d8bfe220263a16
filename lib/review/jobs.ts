import ms from "ms";
import { unique } from "../model/collections";
import { type BrainModel, type JobModel, routesOf, type Webhook } from "../model/model";

/** What a brain does unattended: a job or a long task. */
export interface Work {
  readonly name: string;
  readonly when: string;
  readonly runs: string;
  readonly limit: string;
  readonly reportsTo: string;
  /** All that was declared of it. */
  readonly settings: object;
}

/** A webhook's path is often its password, and a review is passed around. */
export function webhookText(webhook: Webhook): string {
  if (typeof webhook === "string") return `a webhook at ${new URL(webhook).host}`;
  return `the webhook in ${"param" in webhook ? `param ${webhook.param}` : `secret ${webhook.secret}`}`;
}

function routesText(job: Pick<JobModel, "notify">): string {
  const texts = Object.values(routesOf(job)).flatMap((route) => {
    if (route === "silent") return [];
    return "webhook" in route ? webhookText(route.webhook) : `the command ${route.command[0]}`;
  });
  return unique(texts).join(", ") || "nobody";
}

function ofJob(job: JobModel): Work {
  const { timing, ...settings } = job;
  const { name, schedule, timeZone, command, prompt, task } = job;
  const unscheduled = task ? "until done" : timing.restarts ? "always" : "on request";
  const own = command ? command.join(" ") : `prompt: ${prompt}`;
  return {
    name,
    when: schedule === undefined ? unscheduled : [schedule, timeZone ?? []].flat().join(" "),
    runs: task ? `long task: ${task.definition.prompt}` : own,
    limit: job.timeout ?? (timing.timeoutSeconds === undefined ? "none" : ms(1000 * timing.timeoutSeconds)),
    reportsTo: routesText(job),
    settings,
  };
}

export function workOf(brain: BrainModel): Work[] {
  return brain.jobs.map(ofJob);
}
