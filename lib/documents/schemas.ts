import * as z from "zod/mini";
import { hostFields } from "../fleet/inventory";
import { jobProps, monitorProps } from "../model/automation-schema";
import { identifier } from "../model/fields";
import { taskProps } from "../model/long-task-schema";
import { SCHEMA_VERSION } from "../model/model";
import { apiProps } from "../model/network-schema";
import { must, props } from "../model/parse";
import { brainPodProps } from "../model/pod-schema";
import { policyProps } from "../model/policy-schema";
import { brainProps, grantProps, installProps, projectProps } from "../model/schema";
import { teamProps } from "../model/team-schema";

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

/** The JSON Schema for editors. It gives names and types; `check` knows more. */
export function jsonSchemaOf(kind: DocumentKind): object {
  return {
    title: `horizon-iac ${kind}`,
    ...z.toJSONSchema(DOCUMENTS[kind], { io: "input", target: "draft-07" }),
    patternProperties: { "^x-": {} },
  };
}
