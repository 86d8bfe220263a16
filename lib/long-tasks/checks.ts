import { closest } from "fastest-levenshtein";
import type * as z from "zod/mini";
import { own } from "../model/collections";
import { type Fault, quoted } from "../model/faults";
import { AGENTS, type Definition, plainData, STRATEGIES, VALIDATORS } from "../model/long-task-definition";
import type { TaskModel } from "../model/long-task-schema";
import type { BrainModel, Model } from "../model/model";
import { parse } from "../model/parse";
import { isWithin } from "../model/paths";
import { goalFlaws, type TaskFlaw } from "./goals";

export type Holder = Pick<BrainModel, "grants"> & Record<"knowledge" | "secrets", object>;

const given = (value: unknown): boolean => value !== undefined && value !== null;

/** The faults of a part of a task, with their fields named from its top. */
export function flawsOf(schema: z.ZodMiniType, value: unknown, at: string): TaskFlaw[] {
  const faults: Fault[] = [];
  parse(schema, value, "", faults, "");
  return faults.map(({ field, problem, fix }) => [field === "" ? at : `${at}.${field}`, problem, fix]);
}

function* kindFlaws({ definition: { strategy, agent, milestone_validators }, plugins }: TaskModel): Iterable<TaskFlaw> {
  type Part = [kinds: Record<string, z.ZodMiniType>, at: string, kind: string, settingsAt: string, settings: unknown];
  const parts: Part[] = [
    [STRATEGIES, "task.strategy.kind", strategy.kind, "task.strategy.config", strategy.config],
    [AGENTS, "task.agent.type", agent.type, "task.agent.extra", agent.extra],
    ...(milestone_validators ?? []).map(({ type, config }, index): Part => {
      const at = `task.milestone_validators[${index}]`;
      return [VALIDATORS, `${at}.type`, type, `${at}.config`, config];
    }),
  ];
  for (const [kinds, at, kind, settingsAt, settings] of parts) {
    const schema = own(kinds, kind) ?? (plugins.length > 0 ? plainData : undefined);
    const nearest = closest(kind, Object.keys(kinds));
    if (kinds === AGENTS && kind === "sdk") yield [at, '"sdk" takes a Python function', "use custom, or a plugin"];
    else if (schema) yield* flawsOf(schema, settings ?? {}, settingsAt);
    else yield [at, `${quoted(kind)} is not built in`, `write ${nearest}, or add its package to plugins`];
  }
}

/** What HorizonX would take without a word, and then not do. */
function* ignored(definition: Definition, secrets: object): Iterable<TaskFlaw> {
  const { environment = {}, resources = {}, hitl = {}, agent, workspace, milestone_validators = [] } = definition;
  const contained: [string, string] = [
    "HorizonX starts no container",
    "remove it; the brain's account or pod is the boundary",
  ];
  const unpriced: [string, string] = [
    `the ${agent.type} agent reports nothing that this could count`,
    "remove it, and rely on timeout and max_sessions",
  ];
  const hasNoCost = ["codex", "custom"].includes(agent.type);
  const { notification_type: channel = "console" } = hitl;
  // prettier-ignore
  const rows: [applies: unknown, ...TaskFlaw][] = [
    [(environment.type ?? "local") !== "local", "environment.type", ...contained],
    [given(environment.image), "environment.image", ...contained],
    [environment.mounts, "environment.mounts", ...contained],
    [hasNoCost && given(resources.max_total_usd), "resources.max_total_usd", ...unpriced],
    [hasNoCost && given(workspace?.daily_budget_usd), "workspace.daily_budget_usd", ...unpriced],
    [agent.type === "custom" && given(resources.max_total_tokens), "resources.max_total_tokens", ...unpriced],
    [agent.type === "custom" && given(resources.max_tokens_per_session), "resources.max_tokens_per_session", ...unpriced],
    [given(workspace?.max_concurrent_runs), "workspace.max_concurrent_runs", "counts within one process, and each task has its own", "remove it"],
    [channel === "email" || channel === "webhook", "hitl.notification_type", "gates go along the task's route", "remove it, and use notify"],
    [channel === "slack" && !("HORIZONX_SLACK_TOKEN" in secrets && hitl.notification_target), "hitl.notification_type", "slack stays silent without a token and a channel", "give notification_target and the secret HORIZONX_SLACK_TOKEN, or remove it and use notify"],
    [channel === "console" && given(hitl.notification_target), "hitl.notification_target", "has no meaning without slack", "remove it, and use notify"],
    [given(hitl.escalation_channel), "hitl.escalation_channel", "a gate's timeout goes along the task's route", "remove it, and use notify"],
    [hitl.require_acknowledgement && hitl.escalation_action === "approve", "hitl.escalation_action", "require_acknowledgement overrules it", "remove one of them"],
  ];
  for (const [index, { runs, n, on_fail }] of milestone_validators.entries()) {
    const at = `milestone_validators[${index}]`;
    // prettier-ignore
    rows.push(
      [runs === "before_destructive_action" || runs === "on_demand", `${at}.runs`, "nothing fires this stage", "use after_every_session, every_n_sessions or final"],
      [(runs === "every_n_sessions") !== given(n), `${at}.n`, "goes with runs: every_n_sessions", "give both, or neither"],
      [on_fail === "retry_with_modification", `${at}.on_fail`, "pauses or crashes the run, and retries nothing", "use pause_for_hitl or abort"],
    );
  }
  for (const [applies, field, problem, fix] of rows) if (applies) yield [`task.${field}`, problem, fix];
}

function* permissionFlaws({ agent: { extra = {} } }: Definition): Iterable<TaskFlaw> {
  if (extra.allow_unsafe_permissions === true) return;
  for (const key of ["permission_mode", "extra_args"]) {
    if (!/bypassPermissions|--dangerously-/.test(JSON.stringify(extra[key] ?? ""))) continue;
    const fix = "remove it, or set allow_unsafe_permissions: true beside it";
    yield [`task.agent.extra.${key}`, "turns off the agent's permission checks", fix];
  }
}

function* repositoryFlaws(
  { repository }: Definition,
  { grants }: Holder,
  projects: Model["projects"],
): Iterable<TaskFlaw> {
  if (!repository) return;
  const { path, url } = repository;
  const held = (folder: string): BrainModel["grants"] => grants.filter((grant) => isWithin(folder, grant.path));
  if (given(path) === given(url)) yield ["task.repository", "is a path or a url", "give exactly one of them"];
  if (path && !held(path).some(({ access }) => access === "write")) {
    const fix = "name a project that the brain may write, as its ProjectGrant does; git adds a worktree to it";
    yield ["task.repository.path", `${quoted(path)} is outside the brain's write grants`, fix];
  }
  if (!url) return;
  // git would decode a percent sign, and follow "..".
  const folder = /%|\.\./.test(url) ? undefined : /^(?:file:\/\/)?(\/.*)/.exec(url)?.[1];
  const folders = folder ? [folder] : projects.filter(({ git }) => git === url).map((project) => project.path);
  if (folders.every((one) => held(one).length === 0)) {
    const fix = "declare a Project with this git, and grant it to the brain";
    yield ["task.repository.url", `${quoted(url)} is outside the brain's grants`, fix];
  }
}

/** `brain.secrets` are all that the task is handed. */
export function* taskFlaws(task: TaskModel, brain: Holder, projects: Model["projects"]): Iterable<TaskFlaw> {
  const { definition, goals, knowledge } = task;
  yield* kindFlaws(task);
  yield* ignored(definition, brain.secrets);
  yield* permissionFlaws(definition);
  yield* repositoryFlaws(definition, brain, projects);
  yield* goalFlaws(goals);
  const { kind } = definition.strategy;
  if (goals.length > 0 && Object.hasOwn(STRATEGIES, kind) && !["sequential", "decomposition"].includes(kind))
    yield ["goals", `the ${kind} strategy reads no goals`, "use sequential or decomposition, or remove them"];
  for (const name of knowledge.filter((one) => !Object.hasOwn(brain.knowledge, one)))
    yield ["knowledge", `${quoted(name)} is not among the brain's knowledge`, "declare it on the brain"];
}
