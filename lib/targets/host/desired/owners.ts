import { posix } from "node:path";
import { type Owner, ROOT, type Who } from "../state/permissions";
import type { Context, Identities } from "./types";

/** Who a folder that is not ours belongs to, or will once the run is over. */
export class Owners {
  /** The users and private groups of every brain that this host has had. */
  readonly brains = new Set<Who>();
  private readonly declared = new Map<string, Owner>();

  constructor(
    private readonly context: Context,
    identities: Identities,
  ) {
    const { model, layout, facts } = context;
    const taken = new Set([...facts.users.values()].map((user) => user.uid));
    // The system may have given an adopted brain's low uid to somebody else since it retired.
    const past = (facts.ledger?.brains ?? []).filter((record) => !record.retired || !taken.has(record.uid));
    for (const record of [...past, ...identities.brains.map((brain) => brain.record)]) {
      this.brains.add(`u:${record.uid}`);
      if (!record.directory) this.brains.add(`g:${record.gid}`);
    }
    for (const { name, uid, gid } of identities.humans) this.declared.set(`${layout.projects}/${name}`, { uid, gid });
    for (const { path, owner } of model.projects) {
      const { uid, gid } = (owner === undefined ? undefined : facts.users.get(owner)) ?? ROOT;
      if (owner !== undefined) this.declared.set(path, { uid, gid });
    }
  }

  isDeclared(path: string): boolean {
    return this.declared.has(path);
  }

  /** Never a brain: an owner could open the folder to a peer. */
  of(path: string): Owner {
    if (path === "/" || this.context.layout.folders.includes(path)) return ROOT;
    const declared = this.declared.get(path);
    if (declared) return declared;
    const stat = this.context.facts.stat(path);
    if (!stat || stat.type === "link" || this.brains.has(`u:${stat.uid}`)) return this.of(posix.dirname(path));
    return { uid: stat.uid, gid: this.brains.has(`g:${stat.gid}`) ? this.of(posix.dirname(path)).gid : stat.gid };
  }
}
