import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { isRecord, own } from "../../core/collections";
import type { Fault } from "../../core/faults";
import { identifier } from "../../core/fields";
import { SCHEMA_VERSION } from "../../core/layout";
import { anything, must, parse, props } from "../../core/parse";
import { grantProps } from "../../features/access/schema";
import { gitProps } from "../../features/git/schema";
import { jobProps } from "../../features/jobs/schema";
import { taskProps } from "../../features/long-tasks/schema";
import { monitorProps } from "../../features/monitor/monitor";
import { apiProps } from "../../features/network/schema";
import { brainPodProps } from "../../features/pods/schema";
import { policyProps } from "../../features/policy/schema";
import { teamProps } from "../../features/teams/schema";
import { hostFields } from "../../fleet/inventory";
import { brainProps, installProps, projectProps } from "../../model/schema";

const byName = (entry: z.ZodMiniType): z.ZodMiniType => z.optional(z.record(z.string(), entry));

export const heading = {
  $schema: z.optional(z.string()),
  version: z.optional(
    z
      .int()
      .check(
        must(
          (version) => version === SCHEMA_VERSION,
          "is not a version of the format that this horizon-iac reads",
          `write ${SCHEMA_VERSION}, or upgrade horizon-iac`,
          "newer-format",
        ),
      ),
  ),
};

const teams = byName(teamProps);

export const brainMembers = {
  teams,
  grants: byName(grantProps),
  jobs: byName(jobProps),
  longTasks: byName(taskProps),
  apis: byName(apiProps),
  git: byName(gitProps),
  pod: z.optional(brainPodProps),
};

export const installMembers = {
  teams,
  projects: byName(props({ ...projectProps.shape, teams })),
  monitor: z.optional(monitorProps),
  policies: byName(policyProps),
  brains: byName(props({ ...brainProps.shape, ...brainMembers })),
};

const DOCUMENTS = {
  declaration: props({ ...heading, id: identifier, ...installProps.shape, ...installMembers }),
  inventory: props({ ...heading, defaults: z.optional(props(hostFields)), hosts: byName(props(hostFields)) }),
};

export type DocumentKind = keyof typeof DOCUMENTS;

/** The JSON Schema for editors. It covers names and types only; `check` validates the rest. */
export function jsonSchemaOf(kind: DocumentKind): object {
  return {
    title: `horizon-iac ${kind}`,
    ...z.toJSONSchema(DOCUMENTS[kind], { io: "input", target: "draft-07" }),
    patternProperties: { "^x-": {} },
  };
}

/** That schema as the build wrote it, which is ten times faster to read than to derive. */
export function builtSchemaOf(kind: DocumentKind): object {
  return JSON.parse(readFileSync(require.resolve(`horizon-iac/schema/${kind}.json`), "utf8")) as object;
}

type Section = Record<string, unknown>;

/** The entries of a map whose keys the user chooses, such as `brains`. */
export function namedEntries(value: unknown, construct: string, field: string, faults: Fault[]): [string, unknown][] {
  if (value === undefined || isRecord(value)) return Object.entries(value ?? {});
  faults.push({ construct, field, problem: "is not a map", fix: "write each as NAME: with its props below it" });
  return [];
}

/** Picks `keys` from a map. Any other key is a fault, and is dropped so that the rest can still be checked. */
export function knownKeys(keys: readonly string[], value: unknown, construct: string, faults: Fault[]): Section {
  parse(props(Object.fromEntries(keys.map((key) => [key, anything]))), value, construct, faults);
  const given = isRecord(value) ? value : {};
  return Object.fromEntries(keys.flatMap((key) => (own(given, key) === undefined ? [] : [[key, given[key]]])));
}
