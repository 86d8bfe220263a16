import { posix } from "node:path";
import { groupBy } from "../../../model/collections";
import { label } from "../../../model/faults";
import { ancestorsOf, isWithin } from "../../../model/paths";
import { PROVISION_RECORD } from "../../../posture/layout";
import { ALL, EXECUTE, READ, WRITE } from "../../../posture/rights";
import { isExact } from "../desired/regions";
import type { DesiredHost, FileNode, FolderNode } from "../desired/types";
import { HOST, NETWORK } from "../host-paths";
import type { Deviation, Stat } from "../state/facts";
import { type Named, type Owner, type Permissions, STICKY, type Who } from "../state/permissions";
import { isHardLinked } from "../state/policy";
import type { Probe } from "../state/probe";

export interface Actor extends Owner {
  readonly name: string;
  readonly kind: "brain" | "human" | "outsider";
  /** The groups that it has on the host, which the probes run with. */
  readonly groups: readonly number[];
  /** Its user, then the groups that it should have, which the expectations follow. */
  readonly principals: readonly Who[];
}

/** What is at a path in the governed folders, beyond our own nodes. */
export interface Survey {
  readonly stat: (path: string) => Stat | undefined;
  /** The entries of the folders that some may enter but not list. */
  readonly privateEntries: readonly { path: Buffer; stat: Stat }[];
  readonly deviations: readonly Deviation[];
}

const BITS = { read: READ, write: WRITE, enter: EXECUTE } as const;

/** The kernel's order: the owner, a named user, any matching group, others. */
function rightsUnder({ uid, gid, access }: Permissions, actor: Actor): number {
  if (actor.principals[0] === `u:${uid}`) return access.owner;
  const rights = namedRights(
    access.named,
    actor.principals,
    actor.principals.includes(`g:${gid}`) ? access.group : undefined,
  );
  return rights === undefined ? access.other : rights & (access.mask ?? ALL);
}

/** Runs for each pair of an account and a path, so it allocates nothing. */
function namedRights(named: Named, principals: readonly Who[], owningGroup?: number): number | undefined {
  let ofGroups = owningGroup;
  for (const who of principals) {
    const rights = named.get(who);
    if (rights === undefined) continue;
    if (who === principals[0]) return rights;
    ofGroups = (ofGroups ?? 0) | rights;
  }
  return ofGroups;
}

/** Turns a host's desired state into what each account must and must not be able to do. */
export class Expectations {
  /** Our nodes, by their folder. */
  private readonly targets: Map<string, (FileNode | FolderNode)[]>;
  private readonly looseTops: string[];

  constructor(
    private readonly desired: DesiredHost,
    private readonly survey: Survey,
  ) {
    const { layout, model } = desired.context;
    const named = new Set([...layout.folders, ...layout.canon, ...layout.privileged, layout.record, HOST.params]);
    for (const { workspace } of desired.brains) {
      for (const name of ["", "/.claude", "/CLAUDE.md", "/brain_core.md", `/${PROVISION_RECORD}`])
        named.add(workspace + name);
    }
    const guarded = (path: string): boolean =>
      isWithin(path, HOST.secrets) ||
      path === NETWORK.gateway ||
      path === NETWORK.seed ||
      [HOST.environments, HOST.kits].some((folder) => posix.dirname(path) === folder);
    const targets = [...desired.nodes.values()]
      .filter((node) => node.type !== "link")
      .filter((node) => isExact(node) && (named.has(node.path) || guarded(node.path)));
    this.targets = groupBy(targets, ({ path }) => posix.dirname(path));
    this.looseTops = [...desired.regions.values()]
      .filter(({ path, top }) => top && top.access.size + Number(top.exclusive) > 0 && !isWithin(model.root, path))
      .map(({ path }) => path)
      // The plan says so when a granted path is gone; nothing leaks there.
      .filter((path) => survey.stat(path) !== undefined || desired.nodes.has(path));
  }

  *probesFor(actor: Actor): Iterable<Probe> {
    const enters = this.entrance(actor);
    const reachable = (path: string): boolean => enters(posix.dirname(path));
    const workspaces = `${this.desired.context.layout.brains}/`;
    for (const [parent, nodes] of this.targets) {
      const open = enters(parent);
      // What lies in a workspace that is proved closed needs no proof of its own.
      if (!open && parent.startsWith(workspaces)) continue;
      const sealed = open && this.isSealed(parent, actor);
      for (const { path, type, permissions } of nodes) {
        const [folder, rights] = [type === "folder", open ? rightsUnder(permissions, actor) : 0];
        yield* probes(path, folder, rights);
        if (rights & READ) yield { path, folder, access: "own", allowed: permissions.uid === actor.uid };
        if (!folder && sealed) yield { path, folder, access: "replace", allowed: false };
      }
    }
    for (const path of this.looseTops) {
      const rights = reachable(path) ? this.rightsAt(path, actor) : 0;
      if (rights !== undefined) yield* probes(path, this.survey.stat(path)?.type !== "file", rights);
    }
    for (const { path, stat } of this.survey.privateEntries) {
      const region = this.desired.regions.get(posix.dirname(path.toString()));
      const isOwn = stat.uid === actor.uid && actor.kind !== "brain";
      // Beside a passage, only brains are kept out.
      if (!region?.children?.exclusive && (actor.kind !== "brain" || stat.uid === actor.uid)) continue;
      if (isOwn || isHardLinked(stat) || namedRights(region?.children?.access ?? new Map(), actor.principals)) continue;
      yield* probes(path, stat.type === "folder", 0);
    }
    for (const { path, found, wanted } of this.survey.deviations) {
      const rights = reachable(path.toString()) ? rightsUnder(wanted, actor) : 0;
      yield* probes(path, found.type === "folder", rights).filter(({ allowed }) => !allowed);
    }
  }

  /** The construct or rule behind an expectation. */
  cause(path: string, actor: Actor): string {
    const { nodes, regions, explain, context } = this.desired;
    const nearest = [path, ...ancestorsOf(path).reverse()];
    const workspace = this.desired.brains.find((brain) => isWithin(path, brain.workspace));
    if (workspace && actor.kind === "brain") return workspace.about;
    const holder = nearest.map((one) => regions.get(one)?.about ?? nodes.get(one)?.about).find((about) => about);
    return explain(path, actor.principals) ?? holder ?? label("HorizonInstall", context.model.id);
  }

  /** Undefined where the declaration has no say. */
  private rightsAt(path: string, actor: Actor): number | undefined {
    const node = this.desired.nodes.get(path);
    if (node && node.type !== "link" && isExact(node)) return rightsUnder(node.permissions, actor);
    const policy = this.desired.regions.get(path)?.top;
    if (!policy) return undefined;
    if (policy.heir.uid === actor.uid) return policy.claimed ? ALL : undefined;
    if (actor.kind === "brain" && this.survey.stat(path)?.uid === actor.uid && policy.writers.has(`u:${actor.uid}`))
      return undefined;
    return namedRights(policy.access, actor.principals) ?? (policy.exclusive ? 0 : undefined);
  }

  private entrance(actor: Actor): (folder: string) => boolean {
    const known = new Map<string, boolean>([["/", true]]);
    const enters = (folder: string): boolean => {
      let result = known.get(folder);
      if (result === undefined) {
        result = enters(posix.dirname(folder)) && ((this.rightsAt(folder, actor) ?? ALL) & EXECUTE) !== 0;
        known.set(folder, result);
      }
      return result;
    };
    return enters;
  }

  /** Whether the actor cannot remove root's files from the folder. */
  private isSealed(folder: string, actor: Actor): boolean {
    const node = this.desired.nodes.get(folder);
    if (node?.type !== "folder" || node.permissions.uid === actor.uid) return false;
    return (node.permissions.special & STICKY) !== 0 || !(rightsUnder(node.permissions, actor) & WRITE);
  }
}

export function probes(path: string | Buffer, folder: boolean, rights: number): Probe[] {
  // Making a file takes the right to enter as well.
  const effective = folder && !(rights & EXECUTE) ? rights & ~WRITE : rights;
  const accesses = folder ? (["read", "write", "enter"] as const) : (["read", "write"] as const);
  return accesses.map((access) => ({ path, folder, access, allowed: (effective & BITS[access]) !== 0 }));
}
