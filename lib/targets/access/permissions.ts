import { ALL, EXECUTE, READ, WRITE } from "../../features/access/rules";

export type Who = `u:${number}` | `g:${number}`;
export type Named = ReadonlyMap<Who, number>;

/** A POSIX ACL. Without named entries it needs no mask, and is a plain mode. */
export interface Acl {
  readonly owner: number;
  readonly group: number;
  readonly other: number;
  readonly mask?: number;
  readonly named: Named;
}

export interface Owner {
  readonly uid: number;
  readonly gid: number;
}

export const ROOT: Owner = { uid: 0, gid: 0 };
export const SETUID = 4;
export const SETGID = 2;
export const STICKY = 1;

export interface Permissions extends Owner {
  /** The first digit of a four-digit mode. */
  readonly special: number;
  readonly access: Acl;
  readonly defaults?: Acl;
}

export function union(rights: Iterable<number>): number {
  let all = 0;
  for (const one of rights) all |= one;
  return all;
}

export function aclFromMode(mode: number, named: Named = new Map()): Acl {
  const group = (mode >> 3) & ALL;
  const mask = named.size > 0 ? group | union(named.values()) : undefined;
  return { owner: (mode >> 6) & ALL, group, other: mode & ALL, mask, named };
}

export function plain(owner: Owner, mode: number, named?: Named): Permissions {
  return { uid: owner.uid, gid: owner.gid, special: mode >> 9, access: aclFromMode(mode, named) };
}

export function modeBits({ special, access }: Permissions): number {
  return (special << 9) | (access.owner << 6) | ((access.mask ?? access.group) << 3) | access.other;
}

/** In the kernel's order: the owner, a named user, any matching group, others. `principals` begins with the user. */
export function rightsUnder({ uid, gid, access }: Permissions, principals: readonly Who[]): number {
  if (principals[0] === `u:${uid}`) return access.owner;
  const inGroup = principals.includes(`g:${gid}`);
  // The kernel ignores an ACL whose mask is empty.
  if (access.mask === 0) return inGroup ? 0 : access.other;
  const rights = namedRights(access.named, principals, inGroup ? access.group : undefined);
  return rights === undefined ? access.other : rights & (access.mask ?? ALL);
}

/** Runs for each pair of an account and a path, so it allocates nothing. */
export function namedRights(named: Named, principals: readonly Who[], owningGroup?: number): number | undefined {
  let ofGroups = owningGroup;
  for (const who of principals) {
    const rights = named.get(who);
    if (rights === undefined) continue;
    if (who === principals[0]) return rights;
    ofGroups = (ofGroups ?? 0) | rights;
  }
  return ofGroups;
}

/** The only principals by which the kernel tells accounts apart at a path. */
export function principalsIn({ uid, gid, access }: Permissions): Who[] {
  return [`u:${uid}`, `g:${gid}`, ...access.named.keys()];
}

/** Who loses rights in a change, on the file or in its default ACL. `o` stands for others. */
export function* principalsLosingRights(from: Permissions, to: Permissions): Iterable<Who | "o"> {
  if (from.uid !== to.uid) yield `u:${from.uid}`;
  if (from.gid !== to.gid) yield `g:${from.gid}`;
  for (const kind of ["access", "defaults"] as const) {
    if ((from[kind]?.other ?? 0) & ~(to[kind]?.other ?? 0)) yield "o";
    for (const [who, rights] of from[kind]?.named ?? []) if (rights & ~(to[kind]?.named.get(who) ?? 0)) yield who;
  }
}

function formatRights(rights: number): string {
  return (rights & READ ? "r" : "-") + (rights & WRITE ? "w" : "-") + (rights & EXECUTE ? "x" : "-");
}

/** The entries as `setfacl` takes them, in a fixed order. */
export function aclEntries({ access, defaults }: Permissions, name: (who: Who) => string = (who) => who): string[] {
  const entries = (acl: Acl): string[] => [
    `u::${formatRights(acl.owner)}`,
    `g::${formatRights(acl.group)}`,
    ...[...acl.named].map(([who, rights]) => `${name(who)}:${formatRights(rights)}`).sort(),
    ...(acl.mask === undefined ? [] : [`m::${formatRights(acl.mask)}`]),
    `o::${formatRights(acl.other)}`,
  ];
  return [...entries(access), ...(defaults ? entries(defaults).map((entry) => `d:${entry}`) : [])];
}

export function sameAcl(a: Acl | undefined, b: Acl | undefined): boolean {
  if (!a || !b || a === b) return a === b;
  return (
    a.owner === b.owner &&
    a.group === b.group &&
    a.other === b.other &&
    a.mask === b.mask &&
    a.named.size === b.named.size &&
    [...a.named].every(([who, rights]) => b.named.get(who) === rights)
  );
}

export function samePermissions(a: Permissions, b: Permissions): boolean {
  return (
    a.uid === b.uid &&
    a.gid === b.gid &&
    a.special === b.special &&
    sameAcl(a.access, b.access) &&
    sameAcl(a.defaults, b.defaults)
  );
}

/** Such as `mode 1777 -> 1770, -u:mallory:rwx`. */
export function describeChange(from: Permissions, to: Permissions, name: (who: Who) => string): string {
  const bare = (who: Who): string => name(who).slice(2);
  const owner = ({ uid, gid }: Owner): string => `${bare(`u:${uid}`)}:${bare(`g:${gid}`)}`;
  const mode = (permissions: Permissions): string => modeBits(permissions).toString(8).padStart(4, "0");
  const [before, after] = [new Set(aclEntries(from, name)), new Set(aclEntries(to, name))];
  const only = (these: Set<string>, those: Set<string>): string[] =>
    [...these].filter((entry) => !those.has(entry) && !/^[uo]::/.test(entry));
  return [
    ...(owner(from) === owner(to) ? [] : [`owner ${owner(from)} -> ${owner(to)}`]),
    ...(mode(from) === mode(to) ? [] : [`mode ${mode(from)} -> ${mode(to)}`]),
    ...only(before, after).map((entry) => `-${entry}`),
    ...only(after, before).map((entry) => `+${entry}`),
  ].join(", ");
}

/** `enter` is for folders and `replace` for files; `own` is the power to change the permissions. */
export type Access = "read" | "write" | "append" | "enter" | "replace" | "unshare" | "own";

export interface Probe {
  readonly path: string | Buffer;
  readonly folder: boolean;
  readonly access: Access;
  readonly allowed: boolean;
}

const BITS = { read: READ, write: WRITE, enter: EXECUTE } as const;

export function probes(path: string | Buffer, folder: boolean, rights: number): Probe[] {
  // Making a file takes the right to enter as well.
  const effective = folder && !(rights & EXECUTE) ? rights & ~WRITE : rights;
  const accesses = folder ? (["read", "write", "enter"] as const) : (["read", "write"] as const);
  return accesses.map((access) => ({ path, folder, access, allowed: (effective & BITS[access]) !== 0 }));
}
