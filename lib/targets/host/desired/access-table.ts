import { groupBy } from "../../../model/collections";
import { ancestorsOf } from "../../../model/paths";
import { EXECUTE } from "../../../posture/rights";
import type { Who } from "../state/permissions";

/**
 * - `self`: the path alone.
 * - `inherited`: also what is made below it.
 * - `tree`: also what is below it already.
 * - `later`: only what is made directly in it.
 * - `later-tree`: only what is made anywhere below it.
 * - `passage`: adds traversal of the path to whatever else the principal has.
 */
export type Reach = "self" | "inherited" | "tree" | "later" | "later-tree" | "passage";

/** A rule or a grant, with its principal as a number. */
export interface Entry {
  readonly path: string;
  readonly who: Who;
  readonly rights: number;
  readonly reach: Reach;
  readonly about: string;
}

export type Entries = Map<Who, Entry>;

/** Answers which entries decide access at a path. */
export class AccessTable {
  private readonly byPath: Map<string, Entry[]>;

  constructor(
    entries: Iterable<Entry>,
    private readonly barriers: readonly string[],
  ) {
    this.byPath = groupBy(entries, (entry) => entry.path);
  }

  paths(): string[] {
    return [...this.byPath.keys()];
  }

  at(path: string): readonly Entry[] {
    return this.byPath.get(path) ?? [];
  }

  /** What passes from `path`, and from above it, to its children. */
  below(path: string): Entries {
    const passed: Entries = new Map();
    for (const folder of [...ancestorsOf(path), path]) {
      if (this.barriers.includes(folder)) passed.clear();
      for (const entry of this.at(folder)) {
        if (entry.reach !== "self" && entry.reach !== "passage") passed.set(entry.who, entry);
      }
    }
    return passed;
  }

  /** What holds on `path` itself. `takes` picks the entries from above that apply. */
  on(path: string, takes: (entry: Entry) => boolean = () => true): Entries {
    const parent = ancestorsOf(path).at(-1);
    const above = parent === undefined || this.barriers.includes(path) ? [] : [...this.below(parent).values()];
    const held: Entries = new Map(above.filter(takes).map((entry) => [entry.who, entry]));
    const own = (...reaches: Reach[]): Entry[] => this.at(path).filter((entry) => reaches.includes(entry.reach));
    for (const entry of [...own("inherited", "tree"), ...own("self")]) held.set(entry.who, entry);
    for (const entry of own("passage")) {
      const rights = held.get(entry.who)?.rights ?? 0;
      if (!(rights & EXECUTE)) held.set(entry.who, { ...entry, rights: rights | EXECUTE });
    }
    return held;
  }
}

export function rightsOf(entries: Iterable<Entry>): Map<Who, number> {
  return new Map([...entries].map((entry) => [entry.who, entry.rights]));
}
