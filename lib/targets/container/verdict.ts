import type { Fault } from "../../model/faults";

/** What stops a target, and what it goes on without. */
export interface Verdict {
  readonly faults: Fault[];
  readonly warnings: Fault[];
}
