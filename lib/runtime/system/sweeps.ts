import { quoted } from "../../model/faults";
import { walkStops } from "../../targets/host/desired/regions";
import type { DesiredHost, Region } from "../../targets/host/desired/types";
import { DEVIATIONS_SHOWN } from "../../targets/host/plan/access";
import type { Deviation, Stat } from "../../targets/host/state/facts";
import { type Acl, type Permissions, samePermissions } from "../../targets/host/state/permissions";
import { applyPolicy, isHardLinked } from "../../targets/host/state/policy";
import { writePermissions } from "./acls";
import { bytesOf, rawOf, type Visit, walk } from "./walk";

/** Holds the inside of regions against their policies. */
export class Sweeper {
  private readonly stops: ReadonlySet<string>;
  /** By region, the files that have other names too, and so were not opened to a grant. */
  private readonly hardLinked = new Map<string, { count: number; example: string }>();
  private readonly skipped = new Set<string>();

  constructor(desired: DesiredHost) {
    this.stops = new Set([...walkStops(desired)].map(rawOf));
  }

  /** The first few inodes that break the region's policy. */
  observe(region: Region): Deviation[] {
    const found: Deviation[] = [];
    this.visit(region, false, (deviating) => {
      for (const { visit, wanted } of deviating.slice(0, DEVIATIONS_SHOWN - found.length)) {
        found.push({ path: bytesOf(visit.rawPath), found: visit.inode, wanted });
      }
      return found.length < DEVIATIONS_SHOWN;
    });
    return found;
  }

  /** A file that cannot be changed fails the sweep only after all the others are done. */
  correct(region: Region): void {
    let failure: Error | undefined;
    this.visit(region, true, (deviating) => {
      try {
        writePermissions(
          deviating.map(({ visit: { descriptor, stat }, wanted }) => ({ descriptor, stat, permissions: wanted })),
        );
      } catch (error) {
        failure ??= error as Error;
      }
      return true;
    });
    if (failure) throw failure;
  }

  notices(): string[] {
    const linked = [...this.hardLinked].map(
      ([path, { count, example }]) =>
        `Skipped ${count} with several hard links in ${quoted(path)}, such as ${quoted(example)}. Replace them with copies.`,
    );
    return [...linked, ...this.skipped];
  }

  private visit(
    region: Region,
    changing: boolean,
    act: (deviating: { visit: Visit; wanted: Permissions }[]) => boolean,
  ): void {
    const judge = judgeOf(region);
    const skipped = (path: string, why: string): void => {
      if (this.skipped.size < DEVIATIONS_SHOWN) this.skipped.add(`Skipped ${quoted(path)}: ${why}.`);
    };
    // Its other name may be in the brain's workspace, as after `git clone`, and must stay the brain's.
    const policy = region.deep ?? region.children;
    const detaches = ({ uid }: Stat): boolean =>
      changing && policy?.brains.has(`u:${uid}`) === true && !policy.writers.has(`u:${uid}`);
    this.hardLinked.delete(region.path);
    walk(
      region.path,
      { recursive: region.deep !== undefined, stops: this.stops, changing, skipped, detaches },
      (batch) => {
        const deviating = [];
        for (const visit of batch) {
          const { wanted, withheld } = judge(visit);
          if (wanted) deviating.push({ visit, wanted });
          if (!withheld) continue;
          const { count = 0, example = bytesOf(visit.rawPath).toString() } = this.hardLinked.get(region.path) ?? {};
          this.hardLinked.set(region.path, { count: count + 1, example });
        }
        return act(deviating);
      },
    );
  }
}

interface Verdict {
  readonly wanted?: Permissions;
  /** The policy would do more, were it not for the file's other names. */
  readonly withheld: boolean;
}

function judgeOf({ children, deep }: Region): (visit: Visit) => Verdict {
  const verdicts = new WeakMap<Acl, Map<string, Verdict>>();
  return ({ inode, depth }) => {
    const policy = depth === 1 ? (children ?? deep) : deep;
    if (!policy) return { withheld: false };
    const alike = verdicts.get(inode.access) ?? new Map<string, Verdict>();
    const key = `${inode.type} ${inode.uid} ${inode.gid} ${inode.special} ${isHardLinked(inode)} ${policy === deep}`;
    let verdict = alike.get(key);
    if (!verdict) {
      const wanted = applyPolicy(inode, policy);
      const withheld = isHardLinked(inode) && !samePermissions(wanted, applyPolicy({ ...inode, links: 1 }, policy));
      verdict = { wanted: samePermissions(inode, wanted) ? undefined : wanted, withheld };
      verdicts.set(inode.access, alike.set(key, verdict));
    }
    return verdict;
  };
}
