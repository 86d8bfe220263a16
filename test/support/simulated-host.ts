import { posix } from "node:path";
import { isBelow, isWithin } from "../../lib/core/paths";
import { digestOf } from "../../lib/core/text";
import { modeBits, plain, ROOT, samePermissions } from "../../lib/targets/access/permissions";
import { createContext, desire, emptyModel } from "../../lib/targets/host/desired/desire";
import { walkStops } from "../../lib/targets/host/desired/regions";
import { plan } from "../../lib/targets/host/plan/plan";
import { applyPatch } from "../../lib/targets/host/state/acl-patch";
import { formatLedger, parseLedger } from "../../lib/targets/host/state/ledger";

/** A host in memory, for property tests of the planner. Each step fails where the real one would. */
export class SimulatedHost {
  inodes = new Map();
  users = new Map();
  groups = new Map();
  units = new Map();
  ledger = undefined;
  private serial = 0;

  constructor(humans: string[], folders: string[]) {
    for (const path of ["/", ...folders]) this.inodes.set(path, { ...plain(ROOT, 0o755), type: "folder", links: 1 });
    for (const [index, name] of ["root", ...humans].entries()) {
      const id = index && 1000 + index;
      this.users.set(name, {
        name,
        uid: id,
        gid: id,
        comment: "",
        home: "/",
        shell: "",
        local: true,
        locked: false,
        groups: [],
      });
      this.groups.set(name, { name, gid: id, members: [], local: true });
    }
  }

  below(top: string) {
    return [...this.inodes.keys()].filter((path) => isBelow(path, top));
  }

  plan(declared, destroy = false) {
    const facts = {
      now: new Date(++this.serial * 1000),
      operator: "root",
      ledger: this.ledger && parseLedger("ledger", this.ledger),
      users: structuredClone(this.users),
      groups: structuredClone(this.groups),
      systemd: true,
      listening: () => new Set(),
      tokenSeed: "seed",
      packages: new Set(),
      overrides: [],
      commits: new Map(),
      upstreamCron: false,
      isUnmounted: () => false,
      stat: (path) => this.inodes.get(path) && { ...this.inodes.get(path), mode: modeBits(this.inodes.get(path)) },
      read: (path) => this.inodes.get(path)?.content?.toString("latin1"),
      list: (top) =>
        this.below(top)
          .filter((path) => posix.dirname(path) === top)
          .map((path) => posix.basename(path)),
    };
    const request = { destroy, takeOver: false, program: "", values: { params: {}, secrets: {} } };
    const desired = desire(createContext(destroy ? emptyModel(declared) : declared, facts, request));
    const stops = walkStops(desired);
    const deviations = new Map(
      [...desired.regions.values()].map((region) => [region.path, this.deviations(region, stops)]),
    );
    return { desired, stops, ...plan(desired, { inodes: this.inodes, deviations, units: this.units }) };
  }

  /** With `steps`, the run dies after that many. */
  apply(declared, { destroy = false, steps = Infinity } = {}) {
    const { actions, during, after, stops } = this.plan(declared, destroy);
    if (actions.length === 0) return;
    for (const path of ["/opt/aios", "/opt/aios/brains", "/opt/aios/brains/.horizon_aios"]) {
      if (!this.inodes.has(path)) this.put(path, { ...plain(ROOT, 0o700), type: "folder" });
    }
    this.ledger = formatLedger(during);
    for (const { step } of actions.slice(0, steps)) this.perform(step, stops);
    if (steps > actions.length) this.ledger = formatLedger(after);
  }

  put(path: string, inode) {
    if (this.inodes.get(posix.dirname(path))?.type !== "folder") throw new Error(`no folder for ${path}`);
    this.inodes.set(path, { links: 1, ...inode });
  }

  removeTree(top: string) {
    for (const path of [top, ...this.below(top)]) this.inodes.delete(path);
  }

  private deviations(region, stops) {
    return this.below(region.path).flatMap((path) => {
      const found = this.inodes.get(path);
      const patch = posix.dirname(path) === region.path ? (region.children ?? region.deep) : region.deep;
      if (!patch || found.type === "link") return [];
      for (let above = path; above !== region.path; above = posix.dirname(above)) if (stops.has(above)) return [];
      const wanted = applyPatch(found, patch);
      return samePermissions(found, wanted) ? [] : [{ path: Buffer.from(path), found, wanted }];
    });
  }

  private permit(path: string, permissions) {
    if (!this.inodes.has(path)) throw new Error(`${path} is missing`);
    this.inodes.set(path, { ...this.inodes.get(path), defaults: undefined, ...permissions });
  }

  private move(from: string, to: string) {
    if (this.inodes.has(to) || !this.inodes.has(from)) throw new Error(`cannot move ${from} to ${to}`);
    for (const path of [...this.inodes.keys()].filter((one) => isWithin(one, from)).sort()) {
      this.put(to + path.slice(from.length), this.inodes.get(path));
      this.inodes.delete(path);
    }
  }

  private add(map, entry) {
    if (map.has(entry.name)) throw new Error(`${entry.name} exists`);
    map.set(entry.name, { local: true, ...entry });
  }

  private take(map, name: string) {
    const entry = map.get(name);
    if (!map.delete(name)) throw new Error(`${name} is missing`);
    return entry;
  }

  private renameMember(from: string, to: string[]) {
    for (const group of this.groups.values())
      group.members = group.members.flatMap((one) => (one === from ? to : [one]));
  }

  protected perform(step, stops) {
    const { node, path, name } = step;
    const unit = (state) =>
      step.names.forEach((one) =>
        this.units.set(one, { enabled: false, active: false, ...this.units.get(one), ...state }),
      );
    const steps = {
      "create-group": () => this.add(this.groups, { name, gid: step.gid, members: [] }),
      "rename-group": () => this.add(this.groups, { ...this.take(this.groups, step.from), name }),
      "delete-group": () => this.take(this.groups, name),
      "set-members": () => {
        for (const member of step.members) if (!this.users.has(member)) throw new Error(`${member} is no user`);
        this.groups.get(step.group).members = [...step.members];
      },
      "create-user": () => {
        if (step.withGroup) this.add(this.groups, { name: step.user.name, gid: step.user.gid, members: [] });
        this.add(this.users, { ...step.user, locked: true, groups: [] });
      },
      "update-user": () => {
        this.add(this.users, { ...this.take(this.users, name), ...step.changes });
        this.renameMember(name, [step.changes.name ?? name]);
      },
      "lock-password": () => (this.users.get(name).locked = true),
      "delete-user": () => this.renameMember(this.take(this.users, name).name, []),
      "enable-units": () => unit({ enabled: true }),
      "disable-units": () => unit({ enabled: false }),
      "restart-units": () => unit({ active: true }),
      "launch-units": () => unit({ active: true }),
      "stop-units": () => unit({ active: false }),
      "make-folder": () => {
        if (this.inodes.get(node.path)?.type === "folder") return;
        if (this.inodes.has(node.path)) throw new Error(`${node.path} exists`);
        const { defaults } = this.inodes.get(posix.dirname(node.path)) ?? {};
        const inherited = defaults && {
          defaults,
          access: { ...defaults, other: 0, ...(defaults.named.size > 0 ? { mask: 0 } : { group: 0 }) },
        };
        this.put(node.path, { ...(node.loose ? node.permissions : plain(ROOT, 0o700)), ...inherited, type: "folder" });
      },
      "write-file": () =>
        this.put(node.path, {
          ...node.permissions,
          type: "file",
          digest: digestOf(node.content),
          content: node.content,
        }),
      "make-link": () => this.put(node.path, { ...plain(ROOT, 0o777), type: "link", digest: digestOf(node.target) }),
      "set-permissions": () => this.permit(path, step.permissions),
      adjust: () => this.permit(path, applyPatch(this.inodes.get(path), step.patch)),
      sweep: () =>
        this.deviations(step.region, stops).forEach(({ path, wanted }) => this.permit(path.toString(), wanted)),
      remove: () => this.below(path).length > 0 || this.inodes.delete(path),
      "set-aside": () => this.move(path, `${path}.kept-${++this.serial}`),
      move: () => this.move(step.from, step.to),
      "remove-tree": () => this.removeTree(path),
    };
    const invisible = [
      "stop-brain",
      "move-crontab",
      "reload-units",
      "reload-sshd",
      "forget-units",
      "clear-leftovers",
      "record",
    ];
    if (!invisible.includes(step.do)) steps[step.do]();
  }
}
