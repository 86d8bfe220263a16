import { unique } from "./collections";
import { memberOf } from "./members";
import type { BrainModel, JobModel, Model } from "./model";
import { scopesOf } from "./scopes";

/** Only Claude Code has names that outlive a model. */
export const DEFAULT_GROUPS: Readonly<Record<string, readonly string[]>> = {
  lowcost: ["claude:haiku"],
  midcost: ["claude:sonnet"],
  highcap: ["claude:opus"],
  investigate: ["claude:sonnet"],
  debug: ["claude:opus"],
  fast: ["claude:haiku"],
};

/** A narrower scope's members go before a wider one's. */
export function groupsOf(model: Model, brain?: BrainModel): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const some of [DEFAULT_GROUPS, ...scopesOf(model, brain).map(({ models }) => models.groups)]) {
    for (const [name, members] of Object.entries(some))
      groups.set(name, unique([...members, ...(groups.get(name) ?? [])]));
  }
  return groups;
}

/** By class of tasks, its group. */
export function taskRoutesOf(model: Model, brain?: BrainModel): Map<string, string> {
  return new Map(scopesOf(model, brain).flatMap(({ models }) => Object.entries(models.routes)));
}

/** The group's first member that the brain's harness can run. */
export function modelIn(model: Model, brain: BrainModel, group: string): string | undefined {
  const members = groupsOf(model, brain).get(group.replace(/^#/, "").toLowerCase()) ?? [];
  return members.map(memberOf).find((member) => member?.harness === brain.harness)?.model;
}

export function modelOfJob(model: Model, brain: BrainModel, job: JobModel): string | undefined {
  return job.model?.startsWith("#") ? modelIn(model, brain, job.model) : job.model;
}
