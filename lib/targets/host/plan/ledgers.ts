import { own, sortedKeys, unique } from "../../../core/collections";
import { quoted } from "../../../core/faults";
import { updatedAt } from "../desired/install-tree";
import { declarationDigest } from "../desired/ownership";
import { missingPaths } from "../desired/regions";
import type { DesiredHost } from "../desired/types";
import { type BrainRecord, type Ledger, LEDGER_VERSION } from "../state/ledger";
import { localGroups } from "./accounts";
import { fingerprint, staleFiles } from "./files";
import type { GitPlan } from "./git";
import type { QuotaPlan } from "./quotas";
import type { SoftwarePlan } from "./software";

/**
 * The ledgers to store during the apply and after it. The first is written before any change and lists both the
 * old and the new state, so that after a crash the next apply finds everything that it must revoke.
 */
export function planLedgers(
  desired: DesiredHost,
  git: GitPlan,
  software: SoftwarePlan,
  quotas: QuotaPlan,
): { during: Ledger; after: Ledger } {
  const { model, facts, request } = desired.context;
  const before = facts.ledger;

  const declared = desired.brains.map(({ record }) => record);
  const staying = new Set(declared.map(({ uid }) => uid));
  const others = (before?.brains ?? []).filter(({ uid }) => !staying.has(uid));
  const byUid = (records: BrainRecord[]): BrainRecord[] => records.sort((a, b) => a.uid - b.uid);

  const gone = new Set(staleFiles(desired).map(({ key }) => key));
  const fingerprints: [string, string[]][] = [];
  for (const node of desired.nodes.values()) {
    if (node.key === undefined) gone.add(node.path);
    else fingerprints.push([node.key, [fingerprint(node)]]);
  }
  const source = model.source &&
    facts.fork && { git: model.source.git, ref: model.source.ref, commit: facts.fork.commit, writers: [] };
  // An apply without a stack leaves the owning stack as it is.
  const keepsOwner = request.stack === undefined && !request.takeOver;

  const declaration = request.destroy ? undefined : declarationDigest(model);
  const regions = planRegionRecords(desired);
  const proxies = planProxyRecords(desired);
  const after: Ledger = {
    version: LEDGER_VERSION,
    install: model.id,
    stack: request.destroy ? undefined : keepsOwner ? before?.stack : request.stack,
    claim: request.destroy ? undefined : (request.resourceId ?? (request.takeOver ? undefined : before?.claim)),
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
      Object.fromEntries([...Object.entries(before?.files ?? {}).filter(([key]) => !gone.has(key)), ...fingerprints]),
    ),
    regions: regions.after,
    checkouts: git.after,
    packages: software.after,
    quotas: quotas.after,
    seeded: desired.brains.filter(({ model }) => model.memory).map(({ uid }) => uid),
    ports: sortedKeys(desired.network.ports),
    firewall: desired.network.firewall === undefined ? undefined : before?.firewall,
    proxies: proxies.after,
    source: source ?? (request.destroy ? before?.source : undefined),
    units: sortedKeys(Object.fromEntries(desired.units.map(({ name, digest }) => [name, digest ?? ""]))),
  };

  const during: Ledger = {
    ...after,
    stack: after.stack ?? (request.destroy ? before?.stack : undefined),
    // The owning resource changes only on success, since the engine keeps the old one after a failure.
    claim: before?.claim,
    declaration: declarationDigest(model),
    unfinished: true,
    brains: byUid([...declared, ...others]),
    groups: { ...before?.groups, ...after.groups },
    files: {
      ...before?.files,
      ...Object.fromEntries(
        fingerprints.map(([key, current]) => [key, unique([...(own(before?.files ?? {}, key) ?? []), ...current])]),
      ),
    },
    regions: regions.during,
    checkouts: git.during,
    packages: software.during,
    quotas: quotas.during,
    seeded: before?.seeded ?? [],
    // So that the next apply knows of a table that this one loads, or fails to remove.
    firewall: before?.firewall ?? (desired.network.firewall === undefined ? undefined : { rules: "", listing: "" }),
    proxies: proxies.during,
    source: before?.source,
    units: { ...Object.fromEntries(desired.units.map(({ name }) => [name, ""])), ...before?.units },
  };
  return { during, after };
}

/** An interrupted apply may leave a proxy on either configuration, with connections that either one allowed. */
function planProxyRecords({ context, network }: DesiredHost): Record<"during" | "after", Ledger["proxies"]> {
  const before = context.facts.ledger?.proxies;
  if (network.servers.length === 0) return { during: before, after: undefined };
  const [during, after]: [Ledger["proxies"], Ledger["proxies"]] = [{ ...before }, {}];
  for (const { unit, digest, terms } of network.servers) {
    const old = before?.[unit];
    after[unit] = { digest, terms };
    // With no record, any connection may be open. Leave it without one, so that the next apply restarts it too.
    if (!old) continue;
    const both = Object.entries(terms).map(
      ([port, now]) => [port, unique([...(old.terms[port] ?? []), ...now])] as const,
    );
    during[unit] = {
      digest: old.digest === digest ? digest : "",
      terms: { ...old.terms, ...Object.fromEntries(both) },
    };
  }
  return { during, after };
}

export function planRegionRecords(desired: DesiredHost): Record<"during" | "after", Ledger["regions"]> {
  const [{ context, regionRecords }, missing] = [desired, new Set(missingPaths(desired))];
  const { facts, notices } = context;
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
    if (missing.has(path)) {
      after[path] = merged;
      notices.push(
        `${quoted(path)} is gone, so its grants were NOT revoked. Put it back or mount its disk, and apply; if it was deleted, an empty folder will do.`,
      );
    } else if (now && now.top.length + now.deep.length > 0) after[path] = { ...now, formerOwners: [] };
  }
  return { during, after };
}
