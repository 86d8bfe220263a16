import { groupBy } from "../../core/collections";
import { quoted } from "../../core/faults";
import type { Untried } from "../../core/report";
import {
  type Acl,
  type Permissions,
  principalsLosingRights,
  samePermissions,
  type Who,
} from "../../targets/access/permissions";
import { walkStops } from "../../targets/host/desired/regions";
import type { DesiredHost, Region } from "../../targets/host/desired/types";
import { DEVIATIONS_SHOWN } from "../../targets/host/plan/access";
import { applyPatch, applyWithoutAdding, isHardLinked } from "../../targets/host/state/acl-patch";
import type { Deviation } from "../../targets/host/state/facts";
import { isKey, isOwnerOnly, KEY_FOLDER } from "./private-files";
import { bytesOf, rawOf } from "./raw-paths";
import { type Decision, type Visit, walk } from "./walk";

export interface Deviating {
  readonly visit: Visit;
  readonly wanted: Permissions;
}

/** The result of one pass over a region. */
export interface Pass {
  readonly corrected: boolean;
  /** Who lost access. `o` stands for all others. */
  readonly losers: ReadonlySet<Who | "o">;
  /** When a folder in it last changed. */
  readonly changed: number;
}

/** Is shown the inodes with the numbers in `watched`, and some others. */
interface Watcher {
  readonly watched: readonly number[];
  readonly seen: (visit: Visit) => void;
}

/** Checks and repairs ACLs recursively. */
export class Sweeper {
  /** The regions that were not as declared when last seen, or that were changed since. */
  readonly unverified = new Set<string>();
  /** By path, what could not be inspected, or kept changing. */
  readonly untried = new Map<string, Untried>();
  /** By region, where its walk stops. */
  private readonly stops: ReadonlyMap<string | undefined, string[]>;
  /** By region, the files that have other names too, and so were not opened to a grant. */
  private readonly hardLinked = new Map<string, { count: number; example: string }>();
  /** By region, the private files that a grant left closed, and those that it opened. */
  private readonly keys = new Map<string, Set<string>>();
  private readonly opened = new Map<string, Set<string>>();
  private readonly skipped = new Set<string>();

  constructor(desired: DesiredHost) {
    const stops = walkStops(desired);
    const nearestStop = (path: string): string | undefined => {
      const end = path.lastIndexOf("/");
      return end <= 0
        ? undefined
        : stops.has(path.slice(0, end))
          ? path.slice(0, end)
          : nearestStop(path.slice(0, end));
    };
    this.stops = groupBy(stops, nearestStop);
  }

  /** The first few inodes that the region's ACL patch would change. */
  observe(region: Region): Deviation[] {
    const found: Deviation[] = [];
    this.inspect(region, (deviating) => {
      for (const { visit, wanted } of deviating.slice(0, DEVIATIONS_SHOWN - found.length)) {
        found.push({ path: bytesOf(visit.rawPath), found: visit.inode, wanted });
      }
      return found.length < DEVIATIONS_SHOWN;
    });
    if (found.length > 0) this.unverified.add(region.path);
    return found;
  }

  /** Passes `act` the inodes that the region's ACL patch would change, until it returns false. */
  inspect(region: Region, act: (deviating: Deviating[]) => boolean): void {
    this.visit(region, act);
  }

  /** A file that cannot be changed fails the sweep only after all the others are done. */
  correct(region: Region, watcher: Watcher = { watched: [], seen: () => undefined }): Pass {
    const pass = { corrected: false, losers: new Set<Who | "o">() };
    const tally = (deviating: Deviating[]): boolean => {
      pass.corrected ||= deviating.length > 0;
      for (const [wanted, found] of new Map(deviating.map(({ visit, wanted }) => [wanted, visit.inode])))
        for (const who of principalsLosingRights(found, wanted)) pass.losers.add(who);
      return true;
    };
    this.unverified.add(region.path);
    const changed = this.visit(region, tally, watcher);
    if (!pass.corrected) this.unverified.delete(region.path);
    return { ...pass, changed };
  }

  notices(): string[] {
    const linked = [...this.hardLinked].map(
      ([path, { count, example }]) =>
        `Skipped ${count} with several hard links in ${quoted(path)}, such as ${quoted(example)}. Replace them with copies.`,
    );
    const listed = (paths: Set<string>): string =>
      [...paths]
        .slice(0, DEVIATIONS_SHOWN)
        .map((one) => quoted(bytesOf(one).toString()))
        .join(", ") + (paths.size > DEVIATIONS_SHOWN ? " and more" : "");
    const keys = [...this.keys].map(
      ([path, some]) =>
        `The grants on ${quoted(path)} leave out ${listed(some)}, as a key must stay private to work. To share one, grant its own path.`,
    );
    const opened = [...this.opened].map(
      ([path, some]) =>
        `The grants on ${quoted(path)} opened files that only their owner could read: ${listed(some)}. chmod 600 closes one again.`,
    );
    return [...linked, ...keys, ...opened, ...this.skipped];
  }

  /** With a watcher it also corrects, and `act` then gets only the first few of the inodes that are alike. */
  private visit(region: Region, act: (deviating: Deviating[]) => boolean, watcher?: Watcher): number {
    const patch = region.deep ?? region.children;
    if (!patch) return 0;
    const findCorrection = correctionFinder(region);
    const skipped = (path: string, why: string, hides: boolean): void => {
      // What a brain mounts in its own workspace hides nothing from a peer.
      if (hides && patch.brains.size > 0) this.untried.set(path, { who: "-", what: path, why: `${why}; unmount it` });
      else if (this.skipped.size < DEVIATIONS_SHOWN) this.skipped.add(`Skipped ${quoted(path)}: ${why}.`);
    };
    // Its other name may be in the brain's workspace, as after `git clone`, and must stay the brain's.
    const changing = watcher && {
      apart: KEY_FOLDER,
      detaches: [...patch.brains]
        .filter((who) => who.startsWith("u") && !patch.writers.has(who))
        .map((who) => Number(who.slice(2))),
    };
    const [topLength, isGranted] = [
      rawOf(region.path).length,
      [...patch.access.keys()].some((who) => patch.brains.has(who)),
    ];
    const note = (byRegion: Map<string, Set<string>>, { rawPath }: Visit): void => {
      const some = byRegion.get(region.path) ?? new Set();
      if (some.size <= DEVIATIONS_SHOWN) byRegion.set(region.path, some.add(rawPath));
    };
    const withhold = (more: number, { rawPath }: Visit): void => {
      const { count = 0, example = bytesOf(rawPath).toString() } = this.hardLinked.get(region.path) ?? {};
      this.hardLinked.set(region.path, { count: count + more, example });
    };
    const decide = (visit: Visit): Decision => {
      watcher?.seen(visit);
      const usual = findCorrection(visit, false);
      const opens =
        usual.wanted && visit.inode.type === "file" && isOwnerOnly(visit.inode) && !isOwnerOnly(usual.wanted);
      // Below the top, so that a grant on such a folder itself works.
      const inKeyFolder = KEY_FOLDER.test(visit.rawPath.slice(topLength));
      const isPrivate = usual.wanted !== undefined && (inKeyFolder || (opens === true && isKey(visit)));
      const { wanted, withheld } = isPrivate ? findCorrection(visit, true) : usual;
      if (isGranted && (isPrivate || (opens && changing))) note(isPrivate ? this.keys : this.opened, visit);
      if (withheld) withhold(1, visit);
      const isGeneral = !usual.wanted || (changing && !inKeyFolder && !opens);
      return { wanted, forAlike: isGeneral ? (count) => void (withheld && withhold(count, visit)) : undefined };
    };
    this.hardLinked.delete(region.path);
    const [recursive, stops] = [region.deep !== undefined, this.stops.get(region.path) ?? []];
    return walk(region.path, { recursive, stops, changing, watched: watcher?.watched, skipped }, (batch) => {
      const decided = batch.map((visit) => ({ visit, ...decide(visit) }));
      if (!act(decided.flatMap(({ visit, wanted }) => (wanted ? [{ visit, wanted }] : [])))) return undefined;
      return changing ? decided : decided.map(({ forAlike }) => ({ forAlike }));
    });
  }
}

interface Correction {
  readonly wanted?: Permissions;
  /** The patch would grant more if the file had no other hard links. */
  readonly withheld: boolean;
}

function correctionFinder({ children, deep }: Region): (visit: Visit, isPrivate: boolean) => Correction {
  const corrections = new WeakMap<Acl, Map<string, Correction>>();
  return ({ inode, depth, foreign }, isPrivate) => {
    const own = depth === 1 ? (children ?? deep) : deep;
    if (!own) return { withheld: false };
    const alike = corrections.get(inode.access) ?? new Map<string, Correction>();
    const key = `${inode.type} ${inode.uid} ${inode.gid} ${inode.special} ${isHardLinked(inode)} ${own === deep} ${foreign} ${isPrivate}`;
    let correction = alike.get(key);
    if (!correction) {
      // A grant does not reach into another file system, but a brain may have made one its own.
      const patch = foreign ? { ...own, onlyNarrows: true } : own;
      const wanted = (isPrivate ? applyWithoutAdding : applyPatch)(inode, patch);
      const withheld = isHardLinked(inode) && !samePermissions(wanted, applyPatch({ ...inode, links: 1 }, patch));
      correction = { wanted: samePermissions(inode, wanted) ? undefined : wanted, withheld };
      corrections.set(inode.access, alike.set(key, correction));
    }
    return correction;
  };
}
