import type { Teams } from "./team";

/** Scopes from widest to narrowest. A later team replaces the whole of an earlier one with exactly its name. */
export function cascadeTeams(...scopes: Teams[]): Teams {
  return Object.fromEntries(scopes.flatMap((teams) => Object.entries(teams)));
}
