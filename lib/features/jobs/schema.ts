import ms from "ms";
import * as z from "zod/mini";
import { remembering } from "../../core/collections";
import * as field from "../../core/fields";
import { command } from "../../core/fields";
import { must, props, stringLike } from "../../core/parse";
import { amounts } from "../limits/limits";
import { gpus } from "../pods/schema";
import { secretUses } from "../values/references";
import { route, routes, ROUTES } from "./routes";

/** Parses a duration such as `20m` or `1h 30m` into seconds. Anything else, even a bare number, gives NaN. */
export function durationSeconds(duration: string): number {
  const parts = duration.trim().split(/(?<=[a-z])\s*(?=\d)/i);
  const each = parts.map((part) => (/^\d.*[a-z]$/i.test(part) ? (ms(part as ms.StringValue) ?? NaN) : NaN));
  return Math.round(each.reduce((sum, one) => sum + one, 0) / 1000);
}

const YEAR = 365 * 24 * 3600;

/** A failed run is tried again after 10 seconds. The pause then doubles, up to 10 minutes. */
export const retryPause = (failures: number): number => Math.min(600, 10 * 2 ** (failures - 1));

export const jobName = stringLike(
  /^[a-z][a-z0-9_-]{0,63}$/,
  "is not a job's name",
  "use up to 64 lower-case letters, digits, _ and -, starting with a letter",
);

const duration = stringLike(
  (text) => durationSeconds(text) >= 1 && durationSeconds(text) <= YEAR,
  "is not a duration between a second and a year",
  'give a number and its unit, as in "90s", "20m" or "1h 30m"',
);

const knownZone = remembering((zone: string): string | undefined => {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
});

export const timeZone = z.string().check(
  must(
    (zone) => /^[A-Za-z][\w+/-]*$/.test(zone) && knownZone(zone) !== undefined,
    "is not a time zone",
    'name one, such as "Europe/Berlin"',
  ),
  // Correct only the letter case: Node's canonical name may be an old alias that the host's tzdata lacks.
  z.overwrite((zone) => [knownZone(zone)].find((known) => known?.toLowerCase() === zone.toLowerCase()) ?? zone),
);

const resources = props({
  memory: z._default(amounts.memory, "4G"),
  cpus: z.optional(amounts.cpus),
  tasks: z._default(amounts.tasks, 1024),
  gpus: z.optional(gpus),
});

export const jobProps = props({
  prompt: z.optional(field.sentence),
  command: z.optional(command),
  schedule: z.optional(z.string().check(z.maxLength(1000))),
  timeZone: z.optional(timeZone),
  jitter: z.optional(duration),
  catchUp: field.flag(false),
  daemon: z.optional(z.boolean()),
  after: z.optional(
    stringLike(/^([a-z][a-z0-9_]*\/)?[a-z][\w-]*$/, "does not name a job", 'give the job, or "BRAIN/JOB"'),
  ),
  onFiles: z.optional(field.path),
  check: z.optional(command),
  retries: z.optional(z.int().check(z.minimum(0), z.maximum(10))),
  timeout: z.optional(duration),
  notify: z.union([...routes, props({ success: route, failure: route })], {
    error: `${ROUTES}, or one each as { success, failure }`,
  }),
  secrets: secretUses,
  resources: z.prefault(resources, {}),
  model: z.optional(
    field.sentence.check(must((name) => !name.startsWith("-"), "is not a model's name", "remove the dash")),
  ),
  maxTurns: z.optional(z.int().check(z.minimum(1))),
  maxBudgetUsd: z.optional(z.number().check(z.minimum(0.01))),
  allowedTools: z.optional(z.array(field.sentence)),
});
