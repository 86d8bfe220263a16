import { type Fault, quoted, refuseAny } from "./faults";
import type { BrainModel, Model } from "./model";

/** Names, or a test of a name. */
export type Selector = readonly string[] | ((name: string) => boolean);

/** Whether brains get a pod each, or are accounts or Docker containers. */
export type Placement = "pods" | "elsewhere";

/**
 * The part of a declaration that one target gets. With no selector, no brain is on two kinds of target.
 * `report` takes the faults of a caller that has more to check.
 */
export function select(
  construct: string,
  whole: Model,
  placement: Placement,
  selector?: Selector,
  report: (faults: Fault[]) => void = refuseAny,
): Model {
  const declared = new Set(whole.brains.map(({ name }) => name));
  const listed = new Set(typeof selector === "object" ? selector : []);
  report(
    [...listed]
      .filter((name) => !declared.has(name))
      .map((name): Fault => ({
        construct,
        field: "brains",
        problem: `${quoted(name)} is not declared`,
        fix: "correct the name",
      })),
  );
  const selects = ({ name, pod }: BrainModel): boolean => {
    if (selector === undefined) return (pod !== undefined) === (placement === "pods");
    return typeof selector === "function" ? selector(name) : listed.has(name);
  };
  // Left in, a new label would be an update of every host that the brain is on already.
  const brains = whole.brains.filter(selects).map(({ hostLabels, ...brain }) => brain);
  return { ...whole, brains: placement === "pods" ? brains : brains.map(({ pod, ...brain }) => brain) };
}
