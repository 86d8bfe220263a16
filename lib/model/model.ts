import type * as z from "zod/mini";
import type { jobProps, monitorProps, Route } from "./automation-schema";
import { unique } from "./collections";
import type { TaskModel } from "./long-task-schema";
import type { apiProps } from "./network-schema";
import type { brainPodProps } from "./pod-schema";
import type { policyProps } from "./policy-schema";
import { nameOfPrincipal } from "./principals";
import type { brainProps, grantProps, installProps, projectProps } from "./schema";
import type { Teams } from "./team";
import type { StoredFile } from "./tool-schema";

/** Parsed props, with those that compiling resolves in their final form. */
type Compiled<Schema, Resolved> = Readonly<Omit<z.output<Schema>, keyof Resolved>> & Resolved;

export interface Scope {
  readonly instructions: string;
  readonly models: z.output<typeof projectProps>["models"];
  readonly teams: Teams;
}

export interface FileTool {
  readonly files: readonly StoredFile[];
  readonly reason: string;
}

export interface Contents extends Readonly<
  Record<"skills" | "scripts" | "knowledge", Readonly<Record<string, FileTool>>>
> {
  readonly memory: Pick<FileTool, "files"> | undefined;
}

export interface GrantModel extends Readonly<z.output<typeof grantProps>> {
  /** As the user wrote it. */
  readonly id: string;
  readonly path: string;
  readonly link: string;
}

export interface JobModel extends Readonly<z.output<typeof jobProps>> {
  readonly name: string;
  /** Where the job is a `LongTask`. */
  readonly task?: TaskModel;
  /** Worked out from the props, so that a host needs no cron parser. */
  readonly timing: {
    readonly calendar: readonly string[];
    /** The schedule with every value spelt out, which all crons read alike. */
    readonly cron?: string;
    readonly restarts: boolean;
    readonly timeoutSeconds?: number;
    readonly jitterSeconds: number;
  };
}

export interface ApiModel extends Readonly<z.output<typeof apiProps>> {
  readonly name: string;
}

export interface MonitorModel extends Readonly<z.output<typeof monitorProps>> {
  readonly id: string;
}

export interface PodModel extends Readonly<z.output<typeof brainPodProps>> {
  readonly id: string;
}

export interface BrainModel extends Compiled<typeof brainProps, Scope & Contents> {
  readonly name: string;
  readonly grants: readonly GrantModel[];
  readonly jobs: readonly JobModel[];
  readonly apis: readonly ApiModel[];
  readonly pod?: PodModel;
}

export interface ProjectModel extends Compiled<typeof projectProps, Scope> {
  readonly id: string;
  readonly path: string;
}

/** A checked declaration: plain JSON, sorted, so that the order of declaring leaves no mark. */
export interface Model extends Compiled<
  typeof installProps,
  Scope & {
    readonly templates: Readonly<Record<string, string>>;
    readonly policies: Readonly<Record<string, z.output<typeof policyProps>>>;
  }
> {
  readonly id: string;
  /** In place of `source`, where an image holds the fork. */
  readonly forked?: true;
  readonly brains: readonly BrainModel[];
  readonly projects: readonly ProjectModel[];
  readonly monitor: MonitorModel;
}

/** What a binding supplies, by name. */
export interface Values {
  readonly params: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, string>>;
}

export function routesOf({ notify }: Pick<JobModel, "notify">): { success: Route; failure: Route } {
  return typeof notify === "object" && "success" in notify ? notify : { success: notify, failure: notify };
}

export type Webhook = Extract<Route, { webhook: unknown }>["webhook"];

export function webhooksOf(job: Pick<JobModel, "notify">): Webhook[] {
  return Object.values(routesOf(job)).flatMap((route) =>
    typeof route === "object" && "webhook" in route ? [route.webhook] : [],
  );
}

export interface SecretUse {
  readonly variable: string;
  readonly secret: string;
  readonly as: "variable" | "file";
}

/** What a job, or with no job an interactive run, is handed. */
export function secretUsesOf(brain: Pick<BrainModel, "secrets">, job?: Pick<JobModel, "secrets">): SecretUse[] {
  return Object.entries({ ...brain.secrets, ...job?.secrets }).map(([variable, use]) => ({
    variable,
    ...(typeof use === "string" ? { secret: use, as: "variable" } : use),
  }));
}

/** The parts of a declaration that name values. */
type Naming = Pick<Model, "brains" | "projects" | "source">;

function references(model: Naming): ({ param?: string; secret?: string } | string)[] {
  return model.brains.flatMap((brain) => [
    ...Object.values(brain.env),
    ...[brain.pod?.annotations, brain.pod?.serviceAccountAnnotations].flatMap((some) => Object.values(some ?? {})),
    ...secretUsesOf(brain),
    ...(brain.egress ?? []),
    ...brain.apis.flatMap(({ secret, upstream = "" }) => [{ secret }, upstream]),
    ...brain.jobs.flatMap((job) => [...secretUsesOf(brain, job), ...webhooksOf(job)]),
  ]);
}

export function paramNames(model: Naming): string[] {
  return unique(references(model).flatMap((one) => (typeof one === "string" ? [] : (one.param ?? [])))).sort();
}

export function secretNames(model: Naming): string[] {
  const keys = [model.source, ...model.projects].flatMap((user) => user?.deployKey ?? []);
  return unique([
    ...keys,
    ...references(model).flatMap((one) => (typeof one === "string" ? [] : (one.secret ?? []))),
  ]).sort();
}

/** The secrets that a brain's own container holds. The keys of its API grants are not among them. */
export function handedSecretNames(brain: BrainModel): string[] {
  return secretNames({ brains: [{ ...brain, apis: [] }], projects: [] });
}

/** The users and groups that rules and operators name, without their `user:` or `group:`. */
export function namedPrincipals(model: Model, moreRules: readonly { principal?: string }[]): string[] {
  const ofRules = [...model.posture.rules, ...moreRules].flatMap(({ principal }) => principal ?? []);
  return unique([...ofRules, ...model.brains.flatMap(({ operators }) => operators)].map(nameOfPrincipal));
}

/** The version of a declaration's schema, and of its YAML form. */
export const SCHEMA_VERSION = 1;
