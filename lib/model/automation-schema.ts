import * as z from "zod/mini";
import { secondsOf } from "./duration";
import * as field from "./fields";
import { command } from "./fields";
import { must, mustQuietly, props } from "./parse";
import { isWebhook } from "./urls";

const YEAR = 365 * 24 * 3600;

export const jobName = z
  .string()
  .check(
    must(
      (name) => /^[a-z][a-z0-9_-]{0,63}$/.test(name),
      "is not a job's name",
      "use up to 64 lower-case letters, digits, _ and -, starting with a letter",
    ),
  );

const duration = z
  .string()
  .check(
    must(
      (text) => secondsOf(text) >= 1 && secondsOf(text) <= YEAR,
      "is not a duration between a second and a year",
      'give a number and its unit, as in "90s", "20m" or "1h 30m"',
    ),
  );

function knownZone(zone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

const timeZone = z.string().check(
  must(
    (zone) => /^[A-Za-z][\w+/-]*$/.test(zone) && knownZone(zone) !== undefined,
    "is not a time zone",
    'name one, such as "Europe/Berlin"',
  ),
  // Only the letter case is corrected: the canonical name may be one that the host has dropped.
  z.overwrite((zone) => [knownZone(zone)].find((known) => known?.toLowerCase() === zone.toLowerCase()) ?? zone),
);

export const secretUses = z._default(
  z.record(
    field.variableName,
    z.union([field.identifier, props({ secret: field.identifier, as: z.enum(["variable", "file"]) })], {
      error: 'give the secret\'s name, or { secret: "name", as: "file" }',
    }),
  ),
  {},
);

export const webhook = z.union(
  [
    field.text.check(mustQuietly(isWebhook, "is not an http or https URL", "give the whole URL")),
    props({ param: field.identifier }),
    props({ secret: field.identifier }),
  ],
  { error: 'give a URL, param("name") or { secret: "name" }' },
);

const ROUTES = 'give { webhook: URL }, { command: [...] } or "silent"';
const routes = [z.literal("silent"), props({ webhook }), props({ command })] as const;
const route = z.union(routes, { error: ROUTES });
export type Route = z.output<typeof route>;

/** The audit hooks run within a job's limits, so these leave room for them. */
const resources = props({
  memory: z._default(
    z.string().check(
      must(
        (size) =>
          /^([1-9]\d{0,3}G|(12[89]|1[3-9]\d|[2-9]\d\d|[1-9]\d{3,6})M)$/.test(size.toUpperCase().replace(/I?B?$/, "")),
        "is not a size of at least 128M",
        'write it as "512M" or "4G"',
      ),
      z.overwrite((size) => size.toUpperCase().replace(/I?B?$/, "")),
    ),
    "4G",
  ),
  cpus: z.optional(z.number().check(z.minimum(0.1), z.maximum(1024))),
  tasks: z._default(z.int().check(z.minimum(32)), 1024),
});

export const jobProps = props({
  prompt: z.optional(field.sentence),
  command: z.optional(command),
  schedule: z.optional(z.string().check(z.maxLength(1000))),
  timeZone: z.optional(timeZone),
  jitter: z.optional(duration),
  catchUp: field.flag(false),
  daemon: z.optional(z.boolean()),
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

const days = z.optional(z.int().check(z.minimum(0)));

export const monitorProps = props({
  enabled: field.flag(true),
  watch: field.list(field.path, 100),
  brainFolders: field.flag(false),
  retentionDays: days,
  objectivesDays: days,
  handoffsMegabytes: days,
  auditReads: field.flag(false),
});
