import { posix } from "node:path";
import { own, unique } from "../../../model/collections";
import { label } from "../../../model/faults";
import { ancestorsOf, isBelow, isWithin } from "../../../model/paths";
import { EXECUTE, WRITE } from "../../../posture/rights";
import type { Rule } from "../../../posture/rules";
import type { RegionRecord } from "../state/ledger";
import { ROOT, type Who } from "../state/permissions";
import type { Policy } from "../state/policy";
import { type AccessTable, type Entry, rightsOf } from "./access-table";
import type { Owners } from "./owners";
import type { Context, DesiredHost, Identities, Node, Region } from "./types";

interface Inputs {
  readonly context: Context;
  readonly identities: Identities;
  readonly table: AccessTable;
  readonly owners: Owners;
  readonly rules: readonly Rule[];
  readonly nodes: ReadonlyMap<string, Node>;
}

const isTree = (entry: Entry): boolean => entry.reach === "tree";
const spreads = (entry: Entry): boolean => entry.reach === "tree" || entry.reach === "later-tree";

/** Whether we set the path's permissions exactly, as opposed to adjusting somebody else's. */
export function isExact(node: Node | undefined): boolean {
  if (node?.type === "folder") return !node.loose;
  return node?.type === "link" || (node !== undefined && node.edits !== "keep" && node.edits !== "prepend");
}

/** The entries that lie on files which are not ours, for a later run to revoke. */
export function regionRecordsOf({ context, identities, table, owners, nodes }: Inputs): Record<string, RegionRecord> {
  const { model, layout, facts } = context;
  const records: Record<string, RegionRecord> = {};
  const installGroups: Who[] = [`g:${identities.groups.brains.gid}`, `g:${identities.groups.humans.gid}`];
  const ownedProjects = new Set(model.projects.filter(({ owner }) => owner !== undefined).map(({ path }) => path));

  for (const path of unique([...table.paths(), ...ownedProjects]).sort()) {
    // These are set afresh on each run, and go into the archive or behind a closed root with their folder.
    const builtIn = (entry: Entry): boolean =>
      isExact(nodes.get(path)) &&
      (installGroups.includes(entry.who)
        ? !spreads(entry) || isWithin(path, layout.system)
        : entry.reach === "inherited" && isBelow(path, layout.brains));
    const entries = table.at(path).filter((entry) => !builtIn(entry));
    const stat = facts.stat(path);
    const changesHands = ownedProjects.has(path) && stat?.type === "folder" && stat.uid !== owners.of(path).uid;
    const record: RegionRecord = {
      top: unique(entries.map(({ who }) => who)).sort(),
      deep: unique(entries.filter(spreads).map(({ who }) => who)).sort(),
      file: (stat ? stat.type === "file" : own(facts.ledger?.regions ?? {}, path)?.file) || undefined,
      formerOwners: changesHands && !owners.brains.has(`u:${stat.uid}`) ? [stat.uid] : [],
    };
    if (record.top.length + record.deep.length + record.formerOwners.length > 0) records[path] = record;
  }
  return records;
}

/** The policies for every path that has, or had, an entry of ours, and for the contents of our own folders. */
export function regionsOf(inputs: Inputs, records: Readonly<Record<string, RegionRecord>>): Map<string, Region> {
  const { context, identities, table, owners, rules, nodes } = inputs;
  const { model, layout, facts } = context;
  const recorded = facts.ledger?.regions ?? {};
  const isolating = new Set(rules.filter((rule) => rule.isolateChildren).flatMap((rule) => rule.paths));
  const governed = new Set<Who>([...owners.brains, `g:${identities.groups.brains.gid}`]);
  const privateGroups = new Map<Who, Who>(identities.brains.map(({ uid, gid }) => [`u:${uid}`, `g:${gid}`]));
  const projects = new Map(model.projects.map(({ path, id }) => [path, label("Project", id)]));

  const regionAt = (path: string): Region => {
    const chain = [...ancestorsOf(path), path];
    const barrier = Math.max(0, ...layout.privileged.map((folder) => chain.indexOf(folder)));
    const above = chain.slice(barrier);
    // This run's records count too, as the next run's will.
    const recordsOf = (folder: string): RegionRecord[] =>
      [recorded, records].flatMap((some) => own(some, folder) ?? []);
    const known = above.flatMap(recordsOf);
    const inSystem = isWithin(path, layout.system) && !layout.privileged.some((folder) => isWithin(path, folder));
    const passed = [...table.below(path).values()];
    const writersAmong = (entries: Entry[]): Set<Who> =>
      new Set(
        entries.filter(({ rights }) => rights & WRITE).flatMap(({ who }) => [who, privateGroups.get(who) ?? who]),
      );

    const inside: Policy = {
      access: rightsOf(passed.filter(isTree)),
      defaults: rightsOf(passed.filter(spreads)),
      revoked: new Set(known.flatMap((record) => record.deep)),
      tolerated: new Set(passed.filter((entry) => !isTree(entry) && entry.rights !== 0).map(({ who }) => who)),
      // What a brain keeps in its workspace is its own affair.
      brains: isWithin(path, layout.brains) ? new Set() : governed,
      writers: writersAmong(passed),
      heir: inSystem ? ROOT : owners.of(path),
      formerOwners: known.flatMap((record) => record.formerOwners).filter((uid) => uid !== owners.of(path).uid),
      claimed: inSystem,
      exclusive: inSystem,
      hidden: false,
      opens: inSystem ? "public" : "once",
    };
    const held = [...table.on(path, isTree).values()];
    const top: Policy = {
      ...inside,
      access: rightsOf(held),
      defaults: rightsOf(passed.filter((entry) => spreads(entry) || entry.path === path)),
      revoked: new Set([...inside.revoked, ...recordsOf(path).flatMap((record) => record.top)]),
      writers: writersAmong([...table.below(posix.dirname(path)).values()]),
      claimed: inSystem || owners.isDeclared(path),
      exclusive: inSystem || isolating.has(posix.dirname(path)),
      hidden: isBelow(path, model.root),
      opens: "always",
    };
    const walks = inSystem || inside.defaults.size + inside.revoked.size + inside.formerOwners.length > 0;
    const passable =
      isWithin(path, model.root) && !inSystem && [...table.on(path).values()].some(({ rights }) => rights === EXECUTE);
    const cause = [...table.at(path), ...passed].find((entry) => entry.rights !== 0)?.about;
    return {
      path,
      about: cause ?? projects.get(path) ?? context.about,
      top: isExact(nodes.get(path)) ? undefined : top,
      children:
        isolating.has(path) || passable ? { ...inside, exclusive: isolating.has(path), hidden: true } : undefined,
      deep: walks ? inside : undefined,
    };
  };

  const folders = [...nodes.values()].filter((node) => node.type === "folder" && isWithin(node.path, model.root));
  const paths = unique([
    ...folders.map(({ path }) => path),
    ...table.paths(),
    ...projects.keys(),
    ...Object.keys(recorded),
  ]);
  const regions = paths
    .filter((path) => (nodes.get(path)?.type ?? "folder") === "folder" || !isExact(nodes.get(path)))
    .sort()
    .map(regionAt)
    .filter((region) => region.top ?? region.children ?? region.deep);
  return new Map(regions.map((region) => [region.path, region]));
}

/** The paths that a walk of a region neither visits nor enters. */
export function walkStops({ nodes, regions, context: { layout } }: DesiredHost): Set<string> {
  const exact = [...nodes.values()].filter(isExact).map(({ path }) => path);
  return new Set([...exact, ...regions.keys(), layout.brains, ...layout.privileged]);
}
