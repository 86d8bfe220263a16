import type { Model } from "../model/model";

export interface Violation {
  /** Such as `Brain "code_review"`. */
  readonly construct: string;
  readonly problem: string;
}

/** A rule about a whole declaration. It holds wherever that is compiled: in `check`, and under every engine. */
export interface Invariant {
  readonly id: string;
  readonly reason: string;
  readonly fix: string;
  /** Returns each violation. Text alone is taken to be about the install. */
  readonly check: (model: Model) => Iterable<Violation | string>;
}
