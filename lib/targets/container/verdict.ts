import type { Fault } from "../../model/faults";

/** What stops a target, and what it goes on without. */
export interface Verdict {
  readonly faults: Fault[];
  readonly warnings: Fault[];
}

export type Complain = (field: string, problem: string, fix: string) => void;

/** Adds what is said of one construct to a verdict's faults, or to its warnings. */
export function into(list: Fault[], construct: string): Complain {
  return (field, problem, fix) => void list.push({ construct, field, problem, fix });
}
