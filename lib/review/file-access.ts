import { groupBy, unique } from "../model/collections";
import { grantLabel } from "../model/faults";
import type { Model } from "../model/model";
import { ancestorsOf, isBelow, isWithin } from "../model/paths";
import { INSTRUCTION_FILES, type Layout, LOAD_LINE_FILE, MANAGED_GITCONFIG, PROVISION_RECORD } from "../posture/layout";
import { mergePosture } from "../posture/overrides";
import { ALL, EXECUTE, READ, WRITE } from "../posture/rights";
import { BRAINS, HUMANS } from "../posture/rules";
import { bareHost } from "../targets/host/bare-host";
import { AccessTable, type Entry } from "../targets/host/desired/access-table";
import { contextOf } from "../targets/host/desired/desire";
import { accessTableOf, principalOf } from "../targets/host/desired/entries";
import { resolveIdentities } from "../targets/host/desired/identities";
import { Owners } from "../targets/host/desired/owners";
import { union, type Who } from "../targets/host/state/permissions";
import { taskEntries } from "./task-entries";

export interface Account {
  /** For the kind `other`, `user:NAME` or `group:NAME`. */
  readonly name: string;
  readonly kind: "brain" | "human" | "other";
  readonly user?: Who;
  readonly groups: readonly Who[];
}

export interface Standing {
  readonly rights: number;
  /** The rule or grant that decides. */
  readonly why: string;
  /** The right to enter is there only to reach something deeper. */
  readonly passage?: boolean;
  /** Outside the root, where no rule or grant has a say. */
  readonly undeclared?: boolean;
}

/** No path of a declaration holds this name, so it stands for any other entry of a folder. */
export const anyEntryOf = (folder: string): string => `${folder}/\0`;

const MANAGED: readonly string[] = [...INSTRUCTION_FILES, PROVISION_RECORD, MANAGED_GITCONFIG, LOAD_LINE_FILE];

export function rightsText(rights: number): string {
  if (rights & READ) return rights & WRITE ? "write" : "read";
  if (rights & WRITE) return "create";
  return rights & EXECUTE ? "pass through" : "none";
}

/** Who can reach which path, from the very ACL entries that a host is given. */
export class FileAccess {
  readonly accounts: readonly Account[];
  readonly layout: Layout;
  /** One for each principal, so that a question about one account costs the same among any number. */
  private readonly tables: ReadonlyMap<Who, AccessTable>;
  private readonly groupPoints = new Map<Who, string[]>();
  private readonly known = new Map<string, Entry[]>();
  private readonly reasons: ReadonlyMap<string, string>;

  constructor(model: Model) {
    const request = { destroy: false, takeOver: false, values: { params: {}, secrets: {} }, program: "" };
    const context = contextOf(model, bareHost(model), request);
    const identities = resolveIdentities(context);
    const { rules } = mergePosture(model);
    const whole = accessTableOf(context, identities, rules, new Owners(context, identities));
    const entries = [...whole.paths().flatMap((path) => whole.at(path)), ...taskEntries(context, identities, whole)];
    this.layout = context.layout;
    this.tables = new Map(
      [...groupBy(entries, ({ who }) => who)].map(([who, own]) => [who, new AccessTable(own, this.layout.privileged)]),
    );
    this.reasons = new Map(
      model.brains.flatMap(({ name, grants }) => grants.map(({ id, reason }) => [grantLabel(name, id), reason])),
    );

    const { brains, humans, groups } = identities;
    const named = (names: readonly string[]): Who[] =>
      names.flatMap((name) => context.facts.groups.get(name) ?? []).map(({ gid }): Who => `g:${gid}`);
    const ours = new Set<string>([
      ...[BRAINS, HUMANS, ...brains.map(({ name }) => `group:${name}`)],
      ...[...brains, ...humans].map(({ name }) => `user:${name}`),
    ]);
    const others = new Map<string, Who | undefined>([
      // Every member of a directory's group has its access, listed or not.
      ...Object.values(groups).flatMap(({ name, gid, directory }) =>
        directory ? [[`group:${name}`, `g:${gid}`] as const] : [],
      ),
      ...rules
        .filter(({ principal }) => !ours.has(principal))
        .map((rule) => [rule.principal, principalOf(context, identities, rule)] as const),
    ]);
    this.accounts = [
      ...brains.map(({ name, uid, model: { directoryAccount } }): Account => {
        const joined = named(directoryAccount?.groups ?? []);
        return { name, kind: "brain", user: `u:${uid}`, groups: [`g:${groups.brains.gid}`, ...joined] };
      }),
      ...humans.map(({ name, uid, gid }): Account => {
        return { name, kind: "human", user: `u:${uid}`, groups: [`g:${groups.humans.gid}`, `g:${gid}`] };
      }),
      ...[...others].map(([name, user]): Account => ({ name, kind: "other", user, groups: [] })),
    ];
  }

  /** With `existing`, for a file that was there before the rules, which a default ACL does not touch. */
  at(account: Account, path: string, existing: boolean = false): Standing {
    for (const folder of ancestorsOf(path)) {
      const { rights, why, undeclared } = this.on(account, folder, false);
      if (!undeclared && !(rights & EXECUTE)) return { rights: 0, why: `${folder} is closed (${why})` };
    }
    const standing = this.on(account, path, existing);
    return standing.rights & WRITE && this.isManaged(path)
      ? { rights: READ, why: "root keeps it in step with the declaration" }
      : standing;
  }

  /** The paths at which an account's rights can differ from those on the folder above. */
  turningPoints({ name, kind, user, groups }: Account): string[] {
    return unique([
      ...((user && this.tables.get(user)?.paths()) ?? []),
      ...(kind === "human" ? [`${this.layout.projects}/${name}`] : []),
      ...groups.flatMap((group) => this.pointsOfGroup(group)),
    ]).sort();
  }

  /** Each absolute grant closes its path to the brains' group, which matters only below something that it holds. */
  private pointsOfGroup(group: Who): string[] {
    const table = this.tables.get(group);
    const gives = ({ rights, reach }: Entry): boolean => rights !== 0 && reach !== "passage";
    const spreads = (entry: Entry): boolean => gives(entry) && entry.reach !== "self";
    const matters = (path: string): boolean =>
      !!table && (table.at(path).some(gives) || ancestorsOf(path).some((folder) => table.at(folder).some(spreads)));
    const points = this.groupPoints.get(group) ?? table?.paths().filter(matters) ?? [];
    this.groupPoints.set(group, points);
    return points;
  }

  /** The kernel's order: the owner, a named user, then all matching groups together. */
  private on({ name, kind, user, groups }: Account, path: string, existing: boolean): Standing {
    if (kind === "human" && isWithin(path, `${this.layout.projects}/${name}`))
      return { rights: ALL, why: "their own folder" };
    const held = (who: Who | undefined): Entry[] => (who ? this.entryOf(who, path, existing) : []);
    const own = held(user);
    const entries = own.length > 0 ? [...own] : groups.flatMap(held);
    const [strongest] = entries.sort((a, b) => b.rights - a.rights);
    if (!strongest) {
      return isWithin(path, this.layout.root)
        ? { rights: 0, why: "no rule or grant opens it" }
        : { rights: 0, why: "no rule or grant covers it, so its mode on the host decides", undeclared: true };
    }
    const rights = union(entries.map((entry) => entry.rights));
    const { about, reach } = strongest;
    if (reach === "passage") return { rights, why: `on the way to ${about}`, passage: true };
    const reason = rights === 0 ? undefined : this.reasons.get(about);
    return { rights, why: reason === undefined ? about : `${about}: ${reason}` };
  }

  /** Remembered, as every question passes the same few folders. */
  private entryOf(who: Who, path: string, existing: boolean): Entry[] {
    const table = this.tables.get(who);
    if (!table) return [];
    const key = `${who} ${existing} ${path}`;
    const found = this.known.get(key) ?? [...table.on(path, ({ reach }) => !existing || reach === "tree").values()];
    this.known.set(key, found);
    return found;
  }

  private isManaged(path: string): boolean {
    const { brains, record } = this.layout;
    const inWorkspace = path.slice(brains.length + 1).replace(/^[^/]*\/?/, "");
    return path === record || (isBelow(path, brains) && MANAGED.includes(inWorkspace));
  }
}
