import { type Permissions, probes, rightsUnder } from "../../../targets/access/permissions";
import type { Tally } from "../../../targets/access/tally";
import type { DesiredHost } from "../../../targets/host/desired/types";
import { type Actor, heldBy } from "../../../targets/host/proof/actors";
import type { Expectations } from "../../../targets/host/proof/expectations";
import type { Inode } from "../../../targets/host/state/facts";
import type { Deviating, Sweeper } from "../../linux/sweeps";
import { bytesOf } from "../../linux/raw-paths";
import { type FileProbe, tryAccesses } from "./probe";

/** Tries each file of a region that gives somebody more than the declaration does. */
export function proveRegionFiles(
  { regions }: DesiredHost,
  actors: readonly Actor[],
  expectations: Expectations,
  sweeper: Sweeper,
  tally: Tally,
): void {
  const suspectsOf = suspectFinder(actors);
  for (const region of [...sweeper.unverified].flatMap((path) => regions.get(path) ?? [])) {
    const gets = (actor: Actor): boolean => expectations.enters(actor, region.path);
    const tryAll = (deviating: Deviating[]): boolean => {
      const batches = deviating.flatMap(({ visit: { inode, rawPath, descriptor }, wanted }) =>
        suspectsOf(inode, wanted).map((actor) => {
          const path = bytesOf(rawPath);
          const denied = probes(path, inode.type === "folder", rightsUnder(wanted, actor.principals)).filter(
            ({ allowed }) => !allowed,
          );
          return { actor, path, descriptor, probes: denied, owns: isEvicted(actor, inode, wanted) };
        }),
      );
      const byName = tryAccesses(batches);
      // A name is of no use once the file has been moved, or where it is too long to open.
      const isLost = (batch: number): boolean =>
        byName[batch]?.some((one) => one !== "allowed" && one !== "denied") === true;
      const byInode = tryAccesses(
        batches.map(({ actor, probes, descriptor }, batch) => ({
          actor,
          probes: isLost(batch) && gets(actor) ? probes.map((probe) => ({ ...probe, descriptor })) : [],
        })),
      );
      batches.forEach(({ actor, path, probes, owns }, batch) => {
        const cause = (): string => expectations.cause(path.toString(), actor);
        (isLost(batch) ? byInode : byName)[batch]?.forEach((seen, index) =>
          tally.count(actor.name, probes[index] as FileProbe, seen, cause),
        );
        // An owner can give itself any access, so no probe is needed.
        if (owns && gets(actor)) tally.count(actor.name, { path, access: "own", allowed: false }, "allowed", cause);
      });
      return !tally.isFull;
    };
    sweeper.inspect(region, tryAll);
  }
}

function isEvicted({ kind, uid }: Actor, found: Inode, wanted: Permissions): boolean {
  return kind === "brain" && found.uid === uid && wanted.uid !== uid;
}

/** Who may have more on an inode than is wanted. Similar inodes share one `wanted`, which keys the cache. */
function suspectFinder(actors: readonly Actor[]): (found: Inode, wanted: Permissions) => Actor[] {
  const known = new WeakMap<Permissions, Actor[]>();
  const gains = (actor: Actor, found: Inode, wanted: Permissions): boolean =>
    (rightsUnder(found, heldBy(actor)) & ~rightsUnder(wanted, actor.principals)) !== 0 ||
    isEvicted(actor, found, wanted);
  return (found, wanted) => {
    const suspects = known.get(wanted) ?? actors.filter((actor) => gains(actor, found, wanted));
    known.set(wanted, suspects);
    return suspects;
  };
}
