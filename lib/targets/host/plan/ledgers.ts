import { own, sortedKeys, unique } from "../../../model/collections";
import { quoted } from "../../../model/faults";
import { isWithin } from "../../../model/paths";
import { updatedAt } from "../desired/install-tree";
import { declarationDigest } from "../desired/ownership";
import type { DesiredHost } from "../desired/types";
import { type BrainRecord, type Ledger, LEDGER_VERSION } from "../state/ledger";
import { localGroups } from "./accounts";
import type { GitPlan } from "./git";
import { markOf, staleFiles } from "./marks";
import type { SoftwarePlan } from "./software";

/**
 * The ledger for the time of the run, and the one for after it. The first is written before any change and lists
 * both the old and the new, so that whichever declaration comes next finds all that must be revoked.
 */
export function planLedgers(
  desired: DesiredHost,
  git: GitPlan,
  software: SoftwarePlan,
): { during: Ledger; after: Ledger } {
  const { model, facts, request } = desired.context;
  const before = facts.ledger;

  const declared = desired.brains.map(({ record }) => record);
  const staying = new Set(declared.map(({ uid }) => uid));
  const others = (before?.brains ?? []).filter(({ uid }) => !staying.has(uid));
  const byUid = (records: BrainRecord[]): BrainRecord[] => records.sort((a, b) => a.uid - b.uid);

  const gone = new Set(staleFiles(desired).map(({ key }) => key));
  const marks: [string, string[]][] = [];
  for (const node of desired.nodes.values()) {
    if (node.key === undefined) gone.add(node.path);
    else marks.push([node.key, [markOf(node)]]);
  }
  const source = model.source &&
    facts.fork && { git: model.source.git, ref: model.source.ref, commit: facts.fork.commit, writers: [] };
  // A run from no stack leaves a stack's claim as it is.
  const keepsOwner = request.stack === undefined && !request.takeOver;

  const declaration = request.destroy ? undefined : declarationDigest(model);
  const regions = planRegionRecords(desired);
  const after: Ledger = {
    version: LEDGER_VERSION,
    install: model.id,
    stack: request.destroy ? undefined : keepsOwner ? before?.stack : request.stack,
    claim: request.destroy ? undefined : (request.claim ?? (request.takeOver ? undefined : before?.claim)),
    answeredDrift: request.answeredDrift ?? (declaration === before?.declaration ? before?.answeredDrift : undefined),
    declaration,
    updatedAt: request.destroy && before ? before.updatedAt : updatedAt(desired.context),
    unfinished: false,
    brains: byUid([
      ...declared.map((record) => ({ ...record, names: record.names.slice(-1), formerHome: undefined })),
      ...others.map((record) => ({ ...record, retired: true })),
    ]),
    groups: localGroups(desired),
    files: sortedKeys(
      Object.fromEntries([...Object.entries(before?.files ?? {}).filter(([key]) => !gone.has(key)), ...marks]),
    ),
    regions: regions.after,
    checkouts: git.after,
    packages: software.after,
    seeded: desired.brains.filter(({ model }) => model.memory).map(({ uid }) => uid),
    ports: sortedKeys(desired.network.ports),
    firewall: desired.network.firewall === undefined ? undefined : before?.firewall,
    source: source ?? (request.destroy ? before?.source : undefined),
    units: sortedKeys(Object.fromEntries(desired.units.map(({ name, digest }) => [name, digest ?? ""]))),
  };

  const during: Ledger = {
    ...after,
    stack: after.stack ?? (request.destroy ? before?.stack : undefined),
    // The claim moves only with success: until then the old resource may be the one that stays.
    claim: before?.claim,
    declaration: declarationDigest(model),
    unfinished: true,
    brains: byUid([...declared, ...others]),
    groups: { ...before?.groups, ...after.groups },
    files: {
      ...before?.files,
      ...Object.fromEntries(
        marks.map(([key, mark]) => [key, unique([...(own(before?.files ?? {}, key) ?? []), ...mark])]),
      ),
    },
    regions: regions.during,
    checkouts: git.during,
    packages: software.during,
    seeded: before?.seeded ?? [],
    // So that the next run still knows of a table that this one loads, or fails to remove.
    firewall: before?.firewall ?? (desired.network.firewall === undefined ? undefined : { rules: "", listing: "" }),
    source: before?.source,
    units: { ...Object.fromEntries(desired.units.map(({ name }) => [name, ""])), ...before?.units },
  };
  return { during, after };
}

function planRegionRecords({ context, regionRecords }: DesiredHost): Record<"during" | "after", Ledger["regions"]> {
  const { model, facts, notices } = context;
  const before = facts.ledger?.regions ?? {};
  const both = <T>(a: readonly T[] = [], b: readonly T[] = []): T[] => unique([...a, ...b]).sort();
  const [during, after]: [Ledger["regions"], Ledger["regions"]] = [{}, {}];

  for (const path of both(Object.keys(before), Object.keys(regionRecords))) {
    const [old, now] = [own(before, path), own(regionRecords, path)];
    const merged = {
      ...now,
      top: both(old?.top, now?.top),
      deep: both(old?.deep, now?.deep),
      formerOwners: both(old?.formerOwners, now?.formerOwners),
    };
    during[path] = merged;
    // It may be on a volume that is not mounted, or have been moved with its entries.
    const unreachable = !isWithin(path, model.root) && (facts.stat(path)?.type ?? "link") === "link";
    if (unreachable && merged.deep.length > (now?.deep.length ?? 0)) {
      after[path] = merged;
      notices.push(
        `${quoted(path)} is gone, so its grants were NOT revoked. Put it back and apply; if it was deleted, an empty folder will do.`,
      );
    } else if (now && now.top.length + now.deep.length > 0) after[path] = { ...now, formerOwners: [] };
  }
  return { during, after };
}
