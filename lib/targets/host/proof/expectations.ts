import { posix } from "node:path";
import { label } from "../../../core/faults";
import { PROVISION_RECORD } from "../../../core/layout";
import { ancestorsOf, isBelow, isWithin } from "../../../core/paths";
import { ALL, EXECUTE, READ, WRITE } from "../../../features/access/rules";
import { namedRights, principalsIn, type Probe, probes, rightsUnder, STICKY, type Who } from "../../access/permissions";
import { HOST, NETWORK } from "../../paths";
import { isExact } from "../desired/regions";
import type { DesiredHost, FileNode, FolderNode } from "../desired/types";
import { isHardLinked } from "../state/acl-patch";
import type { Stat } from "../state/facts";
import type { Actor } from "./actors";

/** What the proof found in the folders that we manage, apart from our own nodes. */
export interface Survey {
  readonly stat: (path: string) => Stat | undefined;
  /** The entries of the folders that some may enter but not list. */
  readonly privateEntries: readonly { path: Buffer; stat: Stat }[];
}

/** A path that the proof tries. */
export interface Target {
  readonly path: string | Buffer;
  /** One of the install's own paths, whose number does not grow with the brains. */
  readonly isCommon: boolean;
  readonly probesFor: (actor: Actor) => Probe[];
}

/** Turns a host's desired state into what each account must and must not be able to do. */
export class Expectations {
  readonly targets: readonly Target[];
  /** By actor, whether it should be able to get into each folder. */
  private readonly entrances = new Map<Actor, Map<string, boolean>>();

  constructor(
    private readonly desired: DesiredHost,
    private readonly survey: Survey,
  ) {
    const { layout, model } = desired.context;
    const common = new Set([...layout.folders, ...layout.canon, ...layout.privileged, layout.record, HOST.params]);
    const named = new Set(common);
    for (const { workspace } of desired.brains) {
      for (const name of ["", "/.claude", "/CLAUDE.md", "/brain_core.md", `/${PROVISION_RECORD}`])
        named.add(workspace + name);
    }
    const isSensitive = (path: string): boolean =>
      isWithin(path, HOST.secrets) ||
      path === NETWORK.gateway ||
      path === NETWORK.seed ||
      [HOST.environments, HOST.kits].some((folder) => posix.dirname(path) === folder);
    const nodes = [...desired.nodes.values()]
      .filter((node) => node.type !== "link")
      .filter((node) => isExact(node) && (named.has(node.path) || isSensitive(node.path)));
    const regionTops = [...desired.regions.values()]
      .filter(({ path, top }) => top && top.access.size + Number(top.exclusive) > 0 && !isWithin(model.root, path))
      .map(({ path }) => path)
      // The plan says so when a granted path is gone; nothing leaks there.
      .filter((path) => survey.stat(path) !== undefined || desired.nodes.has(path));
    const target = (path: string | Buffer, probesFor: Target["probesFor"]): Target => ({
      path,
      isCommon: typeof path === "string" && common.has(path),
      probesFor,
    });
    this.targets = [
      ...nodes.map((node) => target(node.path, (actor) => this.nodeProbes(node, actor))),
      ...regionTops.map((path) => target(path, (actor) => this.topProbes(path, actor))),
      ...survey.privateEntries.map((entry) => target(entry.path, (actor) => this.entryProbes(entry, actor))),
    ];
  }

  private nodeProbes({ path, type, permissions }: FileNode | FolderNode, actor: Actor): Probe[] {
    const parent = posix.dirname(path);
    const open = this.enters(actor, parent);
    // If a workspace is proved closed, the files inside need no probes.
    if (!open && isBelow(parent, this.desired.context.layout.brains)) return [];
    const [folder, rights] = [type === "folder", open ? rightsUnder(permissions, actor.principals) : 0];
    const all = probes(path, folder, rights);
    if (rights & READ) all.push({ path, folder, access: "own", allowed: permissions.uid === actor.uid });
    if (!folder && open && this.isSealed(parent, actor)) all.push({ path, folder, access: "replace", allowed: false });
    return all;
  }

  private topProbes(path: string, actor: Actor): Probe[] {
    const rights = this.enters(actor, posix.dirname(path)) ? this.rightsAt(path, actor) : 0;
    return rights === undefined ? [] : probes(path, this.survey.stat(path)?.type !== "file", rights);
  }

  private entryProbes({ path, stat }: Survey["privateEntries"][number], actor: Actor): Probe[] {
    const patch = this.desired.regions.get(posix.dirname(path.toString()))?.children;
    const isOwn = stat.uid === actor.uid && actor.kind !== "brain";
    // In a folder that a grant only leads through, only brains are kept out.
    if (!patch?.exclusive && (actor.kind !== "brain" || stat.uid === actor.uid)) return [];
    if (isOwn || isHardLinked(stat) || (patch && namedRights(patch.access, actor.principals))) return [];
    return probes(path, stat.type === "folder", 0);
  }

  /** Whom the declaration names at a path. Apart from its owner on the host, it expects the same of all others. */
  namedAt(path: string): Who[] {
    const { nodes, regions } = this.desired;
    const [node, top] = [nodes.get(path), regions.get(path)?.top];
    return [
      ...(node && node.type !== "link" ? principalsIn(node.permissions) : []),
      ...(top ? [`u:${top.newOwner.uid}` as const, ...top.access.keys()] : []),
      ...(regions.get(posix.dirname(path))?.children?.access.keys() ?? []),
    ];
  }

  /** Equal for two actors if this folder's declaration makes no difference between them for the paths in it. */
  standingIn(folder: string, actor: Actor): string {
    return `${this.enters(actor, folder)} ${this.isSealed(folder, actor)}`;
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

  /** Undefined if the declaration does not decide it. */
  private rightsAt(path: string, actor: Actor): number | undefined {
    const node = this.desired.nodes.get(path);
    if (node && node.type !== "link" && isExact(node)) return rightsUnder(node.permissions, actor.principals);
    const patch = this.desired.regions.get(path)?.top;
    if (!patch) return undefined;
    if (patch.newOwner.uid === actor.uid) return patch.forcesOwner ? ALL : undefined;
    if (actor.kind === "brain" && this.survey.stat(path)?.uid === actor.uid && patch.writers.has(`u:${actor.uid}`))
      return undefined;
    return namedRights(patch.access, actor.principals) ?? (patch.exclusive ? 0 : undefined);
  }

  /** Whether the actor should be able to get into a folder. */
  enters(actor: Actor, folder: string): boolean {
    const known = this.entrances.get(actor) ?? new Map([["/", true]]);
    let result = known.get(folder);
    if (result === undefined) {
      result = this.enters(actor, posix.dirname(folder)) && ((this.rightsAt(folder, actor) ?? ALL) & EXECUTE) !== 0;
      this.entrances.set(actor, known.set(folder, result));
    }
    return result;
  }

  /** Whether the actor cannot remove root's files from the folder. */
  private isSealed(folder: string, actor: Actor): boolean {
    const node = this.desired.nodes.get(folder);
    if (node?.type !== "folder" || node.permissions.uid === actor.uid) return false;
    return (node.permissions.special & STICKY) !== 0 || !(rightsUnder(node.permissions, actor.principals) & WRITE);
  }
}
