import { posix } from "node:path";
import { quoted } from "../../../model/faults";
import { isBelow, isWithin } from "../../../model/paths";
import type { DesiredHost, Region } from "../desired/types";
import type { Deviation, Observed } from "../state/facts";
import { describeChange, samePermissions } from "../state/permissions";
import { applyPolicy } from "../state/policy";
import type { Action } from "./actions";
import type { Look } from "./files";

/** A walk that only observes stops here: one deviation already means a sweep. */
export const DEVIATIONS_SHOWN = 10;

/** Brings the regions into line, given the `earlier` actions that put new things into them. */
export function planAccess(desired: DesiredHost, observed: Observed, look: Look, earlier: readonly Action[]): Action[] {
  const made = new Set<string>();
  const filled = new Set<string>();
  const [cloned, updated]: [string[], string[]] = [[], []];
  for (const { step } of earlier) {
    if (step.do === "make-folder") made.add(step.node.path);
    if (step.do === "set-aside") filled.add(posix.dirname(step.path));
    if (step.do === "move") filled.add(step.to).add(`${step.to}/.claude`);
    if (step.do === "clone") cloned.push(step.checkout.project.path);
    if (step.do === "update-checkout") updated.push(step.checkout.project.path);
  }

  // Deepest first, so that no passage opens onto a folder that is still to be closed.
  const actions = [...desired.regions.values()].reverse().flatMap((region) => [...converge(region)]);
  function* converge(region: Region): Iterable<Action> {
    const { path, about, top } = region;
    const found = look(path);
    const inClone = cloned.some((folder) => isWithin(path, folder));
    const adjusting = (phase: Action["phase"]): Action[] =>
      top
        ? [{ phase, about, summary: `set the access to ${quoted(path)}`, step: { do: "adjust", path, policy: top } }]
        : [];
    const sweeping = (phase: Action["phase"], summary = `set the access inside ${quoted(path)}`): Action[] =>
      (region.deep ?? region.children) ? [{ phase, about, summary, step: { do: "sweep", region } }] : [];

    if (inClone || made.has(path)) yield* adjusting("grant");
    else if (top && (found?.type === "folder" || found?.type === "file")) {
      const wanted = applyPolicy(found, top);
      if (!samePermissions(found, wanted)) {
        const summary = `${quoted(path)}: ${describeChange(found, wanted, desired.nameOf)}`;
        yield { phase: "revoke", about, summary, step: { do: "adjust", path, policy: top } };
      }
    }
    const deviations = observed.deviations.get(path) ?? [];
    if (deviations.length > 0) yield* sweeping("revoke", describe(desired, path, deviations));
    if (inClone || filled.has(path)) yield* sweeping("grant");
    // Git makes a folder anew when it replaces all that is in it, and a grant on that folder goes with it.
    if (updated.some((folder) => isBelow(path, folder))) yield* [...adjusting("fill"), ...sweeping("fill")];
  }
  return actions;
}

function describe({ nameOf }: DesiredHost, path: string, deviations: readonly Deviation[]): string {
  const lines = deviations.map(
    ({ path, found, wanted }) => `${quoted(path.toString())}: ${describeChange(found, wanted, nameOf)}`,
  );
  const more = deviations.length >= DEVIATIONS_SHOWN ? ["and perhaps more"] : [];
  return [`correct the access inside ${quoted(path)}`, ...lines, ...more].join("\n  ");
}
