import { posix } from "node:path";
import { quoted } from "../../../model/faults";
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
  for (const { step } of earlier) {
    if (step.do === "make-folder") made.add(step.node.path);
    if (step.do === "set-aside") filled.add(posix.dirname(step.path));
    if (step.do === "move") filled.add(step.to).add(`${step.to}/.claude`);
    if (step.do === "clone") for (const set of [made, filled]) set.add(step.checkout.project.path);
  }

  // Deepest first, so that no passage opens onto a folder that is still to be closed.
  const actions = [...desired.regions.values()].reverse().flatMap((region) => [...converge(region)]);
  function* converge(region: Region): Iterable<Action> {
    const { path, about, top } = region;
    const found = look(path);
    if (top && made.has(path)) {
      const summary = `set the access to ${quoted(path)}`;
      yield { phase: "grant", about, summary, step: { do: "adjust", path, policy: top } };
    } else if (top && (found?.type === "folder" || found?.type === "file")) {
      const wanted = applyPolicy(found, top);
      if (!samePermissions(found, wanted)) {
        const summary = `${quoted(path)}: ${describeChange(found, wanted, desired.nameOf)}`;
        yield { phase: "revoke", about, summary, step: { do: "adjust", path, policy: top } };
      }
    }
    const deviations = observed.deviations.get(path) ?? [];
    const step = { do: "sweep", region } as const;
    if (deviations.length > 0) yield { phase: "revoke", about, summary: describe(desired, path, deviations), step };
    if (filled.has(path) && (region.deep ?? region.children)) {
      yield { phase: "grant", about, summary: `set the access inside ${quoted(path)}`, step };
    }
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
