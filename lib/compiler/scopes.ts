import type * as z from "zod/mini";
import { sortedDeep, sortedKeys } from "../model/collections";
import { type Fault, quoted, teamLabel } from "../model/faults";
import type { Scope } from "../model/model";
import { DEFAULT_GROUPS } from "../model/model-groups";
import type { projectProps } from "../model/schema";
import { SourceReader, type Sources } from "../model/sources";
import type { Team } from "../model/team";
import { compileTeam } from "../teams/compile";

type Given = Pick<z.output<typeof projectProps>, keyof Scope>;

export interface Surroundings {
  readonly sources?: Sources;
  readonly teamFlags: Readonly<Record<string, string>>;
  readonly faults: Fault[];
}

/** What an install, a project or a brain tells a model. `wider` are the scopes above it. */
export function compileScope(
  construct: string,
  given: Given,
  wider: readonly Scope[],
  { sources, teamFlags: flags, faults }: Surroundings,
): Scope {
  const reader = new SourceReader(sources, construct, faults);
  const models = { groups: sortedKeys(given.models.groups), routes: sortedKeys(given.models.routes) };
  const groups = new Set(
    [DEFAULT_GROUPS, ...wider.map((one) => one.models.groups), models.groups].flatMap(Object.keys),
  );
  for (const [tasks, group] of Object.entries(models.routes).filter(([, one]) => !groups.has(one))) {
    const fix = `add it to models.groups, or use ${[...groups].join(", ")}`;
    reader.complain(`models.routes.${tasks}`, `${quoted(group)} is not a model group`, fix);
  }

  const teams = Object.entries(sortedKeys(given.teams)).flatMap(([name, props]): [string, Team][] => {
    const found: Fault[] = [];
    const team = compileTeam(name, props, { groups, flags, read: (path) => sources?.text(path) ?? "" }, found);
    const owned = teamLabel(name, wider.length > 0 ? construct : undefined);
    faults.push(...found.map((fault) => ({ ...fault, construct: owned })));
    return team ? [[name, sortedDeep(team)]] : [];
  });
  return { instructions: reader.prose("instructions", given.instructions), models, teams: Object.fromEntries(teams) };
}
