import { lstatSync, readdirSync } from "node:fs";
import { groupBy } from "../../../core/collections";
import { ancestorsOf } from "../../../core/paths";
import type { Probe } from "../../../targets/access/permissions";
import type { Tally } from "../../../targets/access/tally";
import type { DesiredHost } from "../../../targets/host/desired/types";
import type { Actor } from "../../../targets/host/proof/actors";
import { Cohorts, witnessOf } from "../../../targets/host/proof/cohorts";
import type { Expectations, Survey, Target } from "../../../targets/host/proof/expectations";
import { gateChecks } from "../../../targets/host/proof/gates";
import type { Inode } from "../../../targets/host/state/facts";
import { readPaths } from "../../linux/acls";
import { at, closing, holdingFolders, openFolder, statPath, toStat, unlessHidden } from "../../linux/descriptors";
import { hasAcl } from "../../linux/inodes";
import { fileSystemTypes, LOCAL_FILE_SYSTEMS } from "../../linux/mounts";
import { unlessGone } from "../../linux/processes";
import { rawOf } from "../../linux/raw-paths";
import { tryAccesses } from "./probe";

/** The number of probes that are held in memory and sent to one run of the prober. */
const PROBES_AT_ONCE = 10_000;

interface Trial {
  readonly actor: Actor;
  readonly probes: readonly (Probe & { readonly about?: string })[];
  /** The trials of the accounts that this one stands for. */
  readonly others?: () => Iterable<Trial>;
}

/** Tries the install's own paths as each account, and every other path as one account of each cohort. */
export function provePaths(
  desired: DesiredHost,
  actors: readonly Actor[],
  expectations: Expectations,
  tally: Tally,
): void {
  const { targets } = expectations;
  const cohorts = new Cohorts(actors, expectations, inodeLookup(targets.filter(({ isCommon }) => !isCommon)));
  function* eachOf(some: readonly Actor[], { probesFor }: Target): Iterable<Trial> {
    for (const actor of some) yield { actor, probes: probesFor(actor) };
  }
  function* firstTrials(): Iterable<Trial> {
    for (const [turn, target] of targets.entries()) {
      if (target.isCommon) yield* eachOf(actors, target);
      for (const cohort of target.isCommon ? [] : cohorts.at(target.path)) {
        const actor = witnessOf(cohort, turn);
        const others = (): Iterable<Trial> =>
          eachOf(
            cohort.pool.filter((one) => one !== actor && cohort.has(one)),
            target,
          );
        yield { actor, probes: target.probesFor(actor), others };
      }
    }
    const checks = groupBy(
      [...desired.accessChecks, ...gateChecks(desired.context, desired.brains)],
      ({ brain }) => brain,
    );
    for (const actor of actors) yield { actor, probes: checks.get(actor.name) ?? [] };
  }
  function* othersOf(trials: readonly Trial[]): Iterable<Trial> {
    for (const { others } of trials) yield* others?.() ?? [];
  }
  const run = (trials: Iterable<Trial>): Trial[] => runTrials(trials, actors, expectations, tally);
  // Where one account is not as declared, all that it stood for are tried, so that the findings name each.
  run(othersOf(run(firstTrials())));
}

/** Returns the trials that found a violation and that stand for others. */
function runTrials(
  trials: Iterable<Trial>,
  actors: readonly Actor[],
  expectations: Expectations,
  tally: Tally,
): Trial[] {
  const failed = new Set<Trial>();
  let [waiting, count] = [[] as Trial[], 0];
  const flush = (): void => {
    const byActor = groupBy(waiting, ({ actor }) => actor);
    const groups = actors.flatMap((actor) => (byActor.has(actor) ? { actor, own: byActor.get(actor) ?? [] } : []));
    const outcomes = tryAccesses(
      groups.map(({ actor, own }) => ({ actor, probes: own.flatMap(({ probes }) => probes) })),
    );
    groups.forEach(({ actor, own }, group) => {
      let next = 0;
      for (const trial of own) {
        for (const probe of trial.probes) {
          const cause = (): string => probe.about ?? expectations.cause(probe.path.toString(), actor);
          const isViolation = tally.count(actor.name, probe, outcomes[group]?.[next++] ?? "missing", cause);
          if (isViolation && trial.others) failed.add(trial);
        }
      }
    });
    [waiting, count] = [[], 0];
  };
  for (const trial of trials) {
    if (trial.probes.length > 0) waiting.push(trial);
    if ((count += trial.probes.length) >= PROBES_AT_ONCE) flush();
  }
  flush();
  return [...failed];
}

/** Reads the targets and the folders above them. On NFS or FUSE another program decides, so their ACLs say nothing. */
function inodeLookup(targets: readonly Target[]): (path: string | Buffer) => Inode | undefined {
  const limits = new Map<string, number>();
  for (const path of targets.map((target) => rawOf(target.path)))
    for (const one of [...ancestorsOf(path), path]) limits.set(one, 0);
  const [types, inodes] = [fileSystemTypes(), new Map<string, Inode>()];
  readPaths(limits, (path, inode) => {
    const mount = [path, ...ancestorsOf(path).reverse()].find((one) => types.has(one)) ?? "/";
    if (LOCAL_FILE_SYSTEMS.includes(types.get(mount) ?? "")) inodes.set(path, inode);
  });
  return (path) => inodes.get(rawOf(path));
}

export function survey({ regions, nodes }: DesiredHost): Survey {
  const areas = [...regions.values()].filter(({ children }) => children);
  const privateEntries = areas.flatMap(({ path: area }) => {
    const entries = (folder: number): Survey["privateEntries"] =>
      readdirSync(at(folder), "buffer").flatMap((name) => {
        const path = Buffer.concat([Buffer.from(`${area}/`), name]);
        if (regions.has(path.toString()) || nodes.has(path.toString())) return [];
        // The walk reports what root cannot look at.
        const stats = unlessGone(() => lstatSync(Buffer.concat([Buffer.from(`${at(folder)}/`), name])));
        return stats && hasAcl(toStat(stats)) ? [{ path, stat: toStat(stats) }] : [];
      });
    return unlessHidden(() => closing(openFolder(area), entries)) ?? [];
  });
  const tops = holdingFolders(() => new Map([...regions.keys()].map((path) => [path, statPath(path)])));
  return { stat: (path) => tops.get(path), privateEntries };
}
