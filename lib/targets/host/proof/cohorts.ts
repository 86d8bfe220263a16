import { posix } from "node:path";
import { groupBy, unique } from "../../../core/collections";
import { principalsIn, rightsUnder, type Who } from "../../access/permissions";
import type { Inode } from "../state/facts";
import { type Actor, heldBy } from "./actors";
import type { Expectations } from "./expectations";

/*
 * The kernel decides an access from the owner, group and ACL of the path and of each folder above it. It cannot tell
 * two accounts apart unless one of those names a uid or a group that only one of them holds. So among accounts that
 * neither the host nor the declaration tells apart, one account's probes give the answer for all.
 */

/** Such accounts: those of `pool` that it has. Cohorts share a pool, so that a split costs only what it takes out. */
export interface Cohort {
  readonly pool: readonly Actor[];
  readonly has: (actor: Actor) => boolean;
  readonly size: number;
}

export function cohortOf(pool: readonly Actor[]): Cohort {
  const members = new Set(pool);
  return { pool, has: (actor) => members.has(actor), size: pool.length };
}

/** The member whose turn it is, so that the probes are spread over all. */
export function witnessOf({ pool, has }: Cohort, turn: number): Actor {
  for (let index = turn; ; index++) {
    const actor = pool[index % pool.length] as Actor;
    if (has(actor)) return actor;
  }
}

export class Cohorts {
  /** By principal, the one actor that holds it or should. */
  private readonly soleHolders = new Map<Who, Actor>();
  private readonly byFolder = new Map<string, Cohort[]>();

  /** `inodeAt` gives a path as it now is on the host, unless something other than that may decide who has access. */
  constructor(
    actors: readonly Actor[],
    private readonly expectations: Expectations,
    private readonly inodeAt: (path: string | Buffer) => Inode | undefined,
  ) {
    const holdings = actors.flatMap((actor) =>
      unique([...heldBy(actor), ...actor.principals]).map((who) => ({ who, actor })),
    );
    for (const [who, [{ actor }, another]] of groupBy(holdings, ({ who }) => who))
      if (!another) this.soleHolders.set(who, actor);
    const shared = (principals: readonly Who[]): string =>
      unique(principals.filter((who) => !this.soleHolders.has(who)))
        .sort()
        .join();
    const alike = groupBy(actors, (actor) => `${actor.kind} ${shared(heldBy(actor))} ${shared(actor.principals)}`);
    this.byFolder.set("/", [...alike.values()].map(cohortOf));
  }

  /** All actors, in cohorts for the probes of a path. Each that the path names is on its own. */
  at(path: string | Buffer): Cohort[] {
    return this.split(path, (actor) => actor);
  }

  /** For what is inside a folder, it matters what rights the folder gives an account, and not how. */
  private inside(folder: string): Cohort[] {
    let cohorts = this.byFolder.get(folder);
    if (cohorts) return cohorts;
    cohorts = this.split(folder, (actor, inode) =>
      [rightsUnder(inode, heldBy(actor)), inode.uid === actor.uid, this.expectations.standingIn(folder, actor)].join(),
    );
    this.byFolder.set(folder, cohorts);
    return cohorts;
  }

  private split(path: string | Buffer, key: (actor: Actor, inode: Inode) => unknown): Cohort[] {
    const [cohorts, inode] = [this.inside(posix.dirname(path.toString())), this.inodeAt(path)];
    // A probe can follow a link.
    if (!inode || inode.type === "link")
      return cohorts.flatMap((one) =>
        one.size === 1 ? one : one.pool.filter(one.has).map((actor) => cohortOf([actor])),
      );
    const principals = [...principalsIn(inode), ...this.expectations.namedAt(path.toString())];
    const named = new Set(principals.flatMap((who) => this.soleHolders.get(who) ?? []));
    return cohorts.flatMap((cohort) => {
      const apart = cohort.size === 1 ? [] : [...named].filter(cohort.has);
      if (apart.length === 0) return cohort;
      const has = (actor: Actor): boolean => cohort.has(actor) && !named.has(actor);
      const rest = cohort.size > apart.length ? [{ pool: cohort.pool, has, size: cohort.size - apart.length }] : [];
      return [...rest, ...[...groupBy(apart, (actor) => key(actor, inode)).values()].map(cohortOf)];
    });
  }
}
