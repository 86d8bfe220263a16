import type { BrainModel, Model } from "../model/model";
import { scopesOf } from "../model/scopes";
import type { Teams } from "../model/team";
import { STARTER_TEAMS } from "./starters";

/** Scopes from widest to narrowest. A later team replaces the whole of an earlier one with exactly its name. */
export function cascadeTeams(...scopes: Teams[]): Teams {
  return Object.fromEntries(scopes.flatMap((teams) => Object.entries(teams)));
}

export function declaredTeamsOf(model: Model, brain?: BrainModel): Teams {
  return cascadeTeams(...scopesOf(model, brain).map(({ teams }) => teams));
}

export function teamsOf(model: Model, brain?: BrainModel): Teams {
  return cascadeTeams(STARTER_TEAMS, declaredTeamsOf(model, brain));
}

export interface TeamSource {
  readonly label: "shipped" | "override" | "declared";
  readonly path: string;
  /** The path as seen from the root. */
  readonly rel: string;
  readonly teams: Teams;
}

/** Where the teams of a path come from, widest first, and the custom flags that hold there. */
export interface TeamSources {
  readonly path: string;
  readonly root: string;
  readonly sources: readonly TeamSource[];
  readonly flags: Readonly<Record<string, string>>;
}
