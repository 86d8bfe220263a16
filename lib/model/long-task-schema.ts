import * as z from "zod/mini";
import { jobProps } from "./automation-schema";
import * as field from "./fields";
import { LIMITS } from "./limits";
import { definition, type Definition } from "./long-task-definition";
import { must, props } from "./parse";

const DEFAULT_SOURCE = {
  git: "https://github.com/headcrabz/horizonX.git",
  ref: "73cb6b89075ffa7956f5f26ed9b3df3d73e3716e",
};

/** Every HorizonX calls itself 0.1.0, so only a commit pins one. */
const commit = z
  .string()
  .check(must((ref) => /^[0-9a-f]{40}$/.test(ref), "is not a full commit id", "give its 40 lower-case hex digits"));

const plugin = z
  .string()
  .check(
    must(
      (pin) => /^[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?==\d[\w.!+-]*$/.test(pin),
      "is not a Python package at one version",
      'write it as "my-plugin==1.2.0"',
    ),
  );

const goalId = z
  .string()
  .check(must((id) => /^g\.[\w.-]{1,100}$/.test(id), "is not a goal's id", 'start it with "g.", as in "g.api"'));

const goal = props({
  id: goalId,
  name: z.optional(field.sentence),
  description: field.sentence,
  parent_id: z.optional(z.string()),
  depends_on: field.list(z.string()),
  verification_criteria: field.list(field.sentence),
  max_attempts: z.optional(z.int().check(z.minimum(1))),
});
export type Goal = z.output<typeof goal>;

const { notify, timeout, secrets, resources } = jobProps.shape;

export const taskProps = props({
  file: z.optional(field.sentence),
  task: z.optional(z.partial(definition)),
  goals: field.list(goal, LIMITS.entries),
  knowledge: field.list(field.sentence),
  plugins: field.list(plugin, 100),
  source: z._default(props({ git: z._default(field.gitUrl, DEFAULT_SOURCE.git), ref: commit }), DEFAULT_SOURCE),
  dashboard: z.optional(
    props({ secret: field.identifier, port: z._default(z.int().check(z.minimum(1024), z.maximum(60_999)), 8765) }),
  ),
  notify,
  timeout,
  secrets,
  resources,
});

/** What a long task has beyond the job that runs it. */
export interface TaskModel extends Readonly<
  Pick<z.output<typeof taskProps>, "goals" | "knowledge" | "plugins" | "source" | "dashboard">
> {
  readonly definition: Definition;
}
