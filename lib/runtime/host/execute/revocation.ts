import type { Who } from "../../../targets/access/permissions";
import type { DesiredHost, HostBrain, Region } from "../../../targets/host/desired/types";
import type { AclPatch } from "../../../targets/host/state/acl-patch";
import { pause } from "../../linux/pause";
import { sleep } from "../../linux/programs";
import { endProcesses } from "../../linux/stop";
import type { Pass, Sweeper } from "../../linux/sweeps";
import { inspectTop, type LostRights, openFileCheck } from "./open-files";

/** File times come from a coarser clock than ours. */
const TICK_MS = 10;
/** If an account that we cannot pause keeps changing the folders, this many clean passes in a row are enough. */
const CLEAN_PASSES = 6;
/** If a brain still has access after this many passes, pausing it has failed, so its processes are ended. */
const PASSES_BEFORE_KILL = 5;
const MOST_PASSES = 12;

/**
 * One sweep is not enough while brains work: a folder that is made or moved behind it keeps the old access. This sweeps
 * `regions` again until a pass finds nothing to do, in folders that did not change while it ran. Where they do change,
 * it pauses the brains that work there, and the caller resumes them. `guarded` runs a pass, and keeps its failure.
 */
export function sweepUntilClean(
  desired: DesiredHost,
  sweeper: Sweeper,
  regions: readonly Region[],
  guarded: (region: Region, pass: () => Pass) => Pass | undefined,
): LostRights {
  const patches = regions.flatMap(({ top, children, deep }) => [top, children, deep].flatMap((one) => one ?? []));
  const among = (test: (patch: AclPatch, who: Who) => boolean): HostBrain[] =>
    desired.brains.filter(({ uid }) => patches.some((patch) => test(patch, `u:${uid}`)));
  const losers = among(({ revoked, writers }, who) => revoked.has(who) && !writers.has(who));
  const involved = among(
    ({ revoked, writers, newOwner: heir }, who) => revoked.has(who) || writers.has(who) || who === `u:${heir.uid}`,
  );

  let [pending, clean, leaks] = [regions, 0, 0];
  for (;;) {
    sleep(TICK_MS + 2);
    const since = Date.now() - TICK_MS;
    const lost: LostRights = new Map();
    const { check, watched } = openFileCheck(desired, losers, lost);
    const passes = pending.flatMap((region) => {
      const pass = guarded(region, () => {
        inspectTop(region, check);
        return sweeper.correct(region, { watched, seen: (visit) => check(visit, region.deep ?? region.children) });
      });
      return pass ? [{ region, ...pass }] : [];
    });
    const leaking = passes.filter((pass) => pass.losers.size > 0);
    pending = passes.map(({ region }) => region);
    clean = leaking.length > 0 ? 0 : clean + 1;
    leaks += Number(leaking.length > 0);
    if (clean === CLEAN_PASSES || passes.every(({ corrected, changed }) => !corrected && changed < since)) return lost;

    if (leaks === MOST_PASSES) {
      const why = "something keeps opening it again; stop that, and apply again";
      for (const { region } of leaking) sweeper.untried.set(region.path, { who: "-", what: region.path, why });
      return lost;
    }
    for (const brain of leaks === PASSES_BEFORE_KILL ? losers : []) {
      if (!leaking.some((pass) => pass.losers.has(`u:${brain.uid}`))) continue;
      endProcesses([brain]);
      desired.context.notices.push(`${brain.about}: its processes were ended, as they outran the revocation.`);
    }
    pause(new Set(involved.map(({ uid }) => uid)));
  }
}
