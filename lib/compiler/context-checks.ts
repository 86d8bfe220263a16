import { type Fault, jobLabel, label, quoted, teamLabel } from "../model/faults";
import type { BrainModel, Model, Scope } from "../model/model";
import { groupsOf, modelOfJob } from "../model/model-groups";
import { isWithin } from "../model/paths";
import { projectsOf } from "../model/scopes";
import { teamWarnings } from "../teams/compile";
import { CODEX_LIMIT } from "../workspace/harnesses/codex";
import { instructionsOf } from "../workspace/instructions";
import { tokensOf } from "../workspace/tokens";

export function* checkContext(model: Model, brain: BrainModel): Iterable<Fault> {
  const construct = label("Brain", brain.name);
  if (brain.template !== undefined && !Object.hasOwn(model.templates, brain.template)) {
    const problem = `${quoted(brain.template)} is not declared`;
    yield { construct, field: "template", problem, fix: "add it to the install's templates" };
  }
  const budget = brain.contextBudget ?? model.contextBudget;
  const tokens = budget === undefined ? 0 : tokensOf(instructionsOf(model, brain));
  if (budget !== undefined && tokens > budget) {
    const problem = `its instructions take about ${tokens} tokens, past the budget of ${budget}`;
    yield { construct, field: "contextBudget", problem, fix: "move some into knowledge, which is read on demand" };
  }
  for (const job of brain.jobs) {
    if (job.model === undefined || typeof brain.harness !== "string" || modelOfJob(model, brain, job)) continue;
    const groups = groupsOf(model, brain);
    const [problem, fix] = groups.has(job.model.slice(1).toLowerCase())
      ? [`has no member that ${brain.harness} can run`, `add ${brain.harness}:MODEL to it in models.groups`]
      : ["is not a model group", `add it to models.groups, or use #${[...groups.keys()].join(", #")}`];
    yield {
      construct: jobLabel(brain.name, job.name),
      field: "model",
      problem: `${quoted(job.model)} ${problem}`,
      fix,
    };
  }
  yield* checkRivals(model, brain, "teams", ({ teams }) => teams);
  yield* checkRivals(model, brain, "models.routes", ({ models }) => models.routes);
}

/** Of two projects side by side, neither is the narrower. */
function* checkRivals(model: Model, brain: BrainModel, field: string, pick: (scope: Scope) => object): Iterable<Fault> {
  const said = new Map<string, { path: string; value: string }>();
  for (const project of projectsOf(model, brain)) {
    for (const [name, given] of Object.entries(pick(project)).filter(([one]) => !Object.hasOwn(pick(brain), one))) {
      const [first, value] = [said.get(name), JSON.stringify(given)];
      said.set(name, { path: project.path, value });
      if (!first || first.value === value || isWithin(project.path, first.path)) continue;
      const problem = `${quoted(name)} differs between its projects ${quoted(first.path)} and ${quoted(project.path)}`;
      yield { construct: label("Brain", brain.name), field, problem, fix: "set it on the brain, or rename one" };
    }
  }
}

export function* contextWarnings(model: Model): Iterable<Fault> {
  const owners: [Scope, string?][] = [
    [model],
    ...model.projects.map((project): [Scope, string] => [project, label("Project", project.id)]),
    ...model.brains.map((brain): [Scope, string] => [brain, label("Brain", brain.name)]),
  ];
  for (const [{ teams }, owner] of owners) {
    for (const [name, team] of Object.entries(teams))
      yield* teamWarnings(name, team, model.teamFlags).map((fault) => ({
        ...fault,
        construct: teamLabel(name, owner),
      }));
  }
  for (const brain of model.brains.filter(({ harness }) => harness === "codex")) {
    const bytes = Buffer.byteLength(instructionsOf(model, brain));
    if (bytes <= CODEX_LIMIT) continue;
    yield {
      construct: label("Brain", brain.name),
      field: "instructions",
      problem: `${bytes} bytes are past Codex's limit of ${CODEX_LIMIT} for AGENTS.md, so a Codex that is not started as \`codex\` from the brain's PATH cuts them short`,
      fix: "move some into knowledge",
    };
  }
}
