import { destinationText } from "../model/destinations";
import { quoted } from "../model/faults";
import { type BrainModel, handedSecretNames, type Model } from "../model/model";
import { isWithin, overlaps } from "../model/paths";
import type { Gate } from "../model/policy-schema";
import { nameOfPrincipal } from "../model/principals";
import { fitsOneOf } from "../network/coverage";
import { workspaceOf } from "../posture/layout";
import { RIGHTS, WRITE } from "../posture/rights";
import { BRAINS, HUMANS, type Principal, reachesBelow, type Rule } from "../posture/rules";
import { pathOf } from "./graph";
import { destinationsIn, hasOpenEgress, networkReachOf } from "./reach";
import { toolsUnder } from "./verdicts";

function* openings(
  { root, directoryGroups }: Model,
  brain: BrainModel,
  rules: readonly Rule[],
): Iterable<{ path: string; writes: boolean; spreads: boolean; by: string }> {
  for (const { id, path, access } of brain.grants)
    yield { path, writes: access === "write", spreads: true, by: `its grant ${quoted(id)}` };
  const groups = [brain.name, directoryGroups.brains, ...(brain.directoryAccount?.groups ?? [])];
  const isHuman = directoryGroups.humans !== undefined && groups.includes(directoryGroups.humans);
  const applies = (principal: Principal): boolean =>
    principal === BRAINS || (principal === HUMANS && isHuman) || groups.includes(nameOfPrincipal(principal));
  for (const rule of rules) {
    const { name, principal, paths, rights } = rule;
    if (RIGHTS[rights] === 0 || !applies(principal)) continue;
    for (const path of paths.filter((one) => !isWithin(one, workspaceOf(root, brain.name))))
      yield {
        path,
        writes: (RIGHTS[rights] & WRITE) !== 0,
        spreads: reachesBelow(rule),
        by: `the posture rule ${quoted(name)}`,
      };
  }
}

/** Each way in which the declaration, with these posture rules, says otherwise than the gate. */
export function* breachesOf(model: Model, brain: BrainModel, gate: Gate, rules: readonly Rule[]): Iterable<string> {
  if (gate === "no-write-grant") {
    for (const { writes, by } of openings(model, brain, rules)) if (writes) yield `can write through ${by}`;
  } else if (gate === "no-secrets") {
    for (const secret of handedSecretNames(brain)) yield `holds the secret ${quoted(secret)}`;
  } else if ("cannotReach" in gate) {
    for (const place of gate.cannotReach) {
      const closed = pathOf(model, place);
      if (overlaps(closed, workspaceOf(model.root, brain.name))) yield `has its workspace in ${quoted(place)}`;
      for (const { path, spreads, by } of openings(model, brain, rules))
        if (spreads ? overlaps(path, closed) : isWithin(path, closed)) yield `reaches ${quoted(place)} through ${by}`;
    }
  } else if ("reachesOnly" in gate) {
    const [allowed, { known, params }] = [destinationsIn(gate.reachesOnly), networkReachOf(brain)];
    if (brain.egress === undefined && hasOpenEgress(brain)) yield "has no egress, and so reaches any host";
    for (const one of known) if (!fitsOneOf(one, allowed)) yield `reaches ${quoted(destinationText(one))}`;
    for (const param of params) yield `reaches what the param ${quoted(param)} holds, which cannot be known here`;
  } else if (toolsUnder(model, gate).length === 0) yield "is held to a verdict that matches no tool of the graph";
  else if (brain.harness !== "claude-code") yield "runs a harness that takes no permission rules";
}
