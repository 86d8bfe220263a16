import { ALL, EXECUTE, READ, WRITE } from "../../../posture/rights";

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

export function aclOf(mode: number, named: Named = new Map()): Acl {
  const group = (mode >> 3) & ALL;
  const mask = named.size > 0 ? group | union(named.values()) : undefined;
  return { owner: (mode >> 6) & ALL, group, other: mode & ALL, mask, named };
}

export function plain(owner: Owner, mode: number, named?: Named): Permissions {
  return { uid: owner.uid, gid: owner.gid, special: mode >> 9, access: aclOf(mode, named) };
}

export function modeOf({ special, access }: Permissions): number {
  return (special << 9) | (access.owner << 6) | ((access.mask ?? access.group) << 3) | access.other;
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
  const mode = (permissions: Permissions): string => modeOf(permissions).toString(8).padStart(4, "0");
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
