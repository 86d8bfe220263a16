import { type Acl, aclFromMode, modeBits, type Permissions, type Who } from "../../targets/access/permissions";
import type { Inode } from "../../targets/host/state/facts";
import { chunks } from "../../core/collections";
import { typeOf } from "./descriptors";
import { request, shared } from "./helper/helper";
import { bytesOf } from "./raw-paths";

/** How many descriptors are held at once, of a hard limit of 4096 or more. */
export const BATCH = 1000;

/* The kernel keeps an ACL in an extended attribute, laid out as in linux/posix_acl_xattr.h. */
const VERSION = 2;
const TAGS = { owner: 0x01, user: 0x02, group: 0x04, namedGroup: 0x08, mask: 0x10, other: 0x20 };
const NO_ID = 0xffffffff;

function decodeAcl(raw: string): Acl {
  const [bytes, base, named] = [bytesOf(raw), new Map<number, number>(), new Map<Who, number>()];
  for (let at = 4; at < bytes.length; at += 8) {
    const [tag, rights, id] = [bytes.readUInt16LE(at), bytes.readUInt16LE(at + 2), bytes.readUInt32LE(at + 4)];
    const who: Who = `${tag === TAGS.user ? "u" : "g"}:${id}`;
    // The kernel accepts two entries for one id, and the second must not hide the first.
    if (tag === TAGS.user || tag === TAGS.namedGroup) named.set(who, rights | (named.get(who) ?? 0));
    else base.set(tag, rights);
  }
  const [owner = 0, group = 0, other = 0] = [TAGS.owner, TAGS.group, TAGS.other].map((tag) => base.get(tag));
  return { owner, group, other, mask: base.get(TAGS.mask), named };
}

function encodeAcl({ owner, group, other, mask, named }: Acl): string {
  const entries: [tag: number, rights: number, id: number][] = [
    [TAGS.owner, owner, NO_ID],
    [TAGS.group, group, NO_ID],
    [TAGS.other, other, NO_ID],
  ];
  if (mask !== undefined) entries.push([TAGS.mask, mask, NO_ID]);
  for (const [who, rights] of named)
    entries.push([who.startsWith("u") ? TAGS.user : TAGS.namedGroup, rights, Number(who.slice(2))]);
  const bytes = Buffer.alloc(4 + 8 * entries.length);
  let at = bytes.writeUInt32LE(VERSION);
  for (const [tag, rights, id] of entries.sort((a, b) => a[0] - b[0] || a[2] - b[2]))
    at = bytes.writeUInt32LE(id, bytes.writeUInt16LE(rights, bytes.writeUInt16LE(tag, at)));
  return bytes.toString("latin1");
}

/** A tree has few distinct ACLs. Equal ones are the same object, so callers can cache by identity. */
const decoded = new Map<string, Pick<Permissions, "access" | "defaults">>();
const MOST_REMEMBERED = 10_000;

/** From the three strings with which the helper describes an inode. */
export function decodeInode(numbers: string = "", access: string = "", defaults: string = ""): Inode {
  const [mode = 0, uid = 0, gid = 0, links = 0] = numbers.split(" ").map(Number);
  const key = `${mode} ${access.length} ${access}${defaults}`;
  let acls = decoded.get(key);
  if (!acls) {
    if (decoded.size > MOST_REMEMBERED) decoded.clear();
    acls = {
      access: access ? decodeAcl(access) : aclFromMode(mode),
      defaults: defaults ? decodeAcl(defaults) : undefined,
    };
    decoded.set(key, acls);
  }
  return {
    type: typeOf(mode),
    uid,
    gid,
    links,
    special: (mode >> 9) & 7,
    access: acls.access,
    defaults: acls.defaults,
  };
}

/** The three strings from which the helper sets an inode's permissions. */
export function encodePermissions(permissions: Permissions): string[] {
  const { uid, gid, access, defaults } = permissions;
  return [`${modeBits(permissions)} ${uid} ${gid}`, encodeAcl(access), defaults ? encodeAcl(defaults) : ""];
}

export function readInodes(descriptors: readonly number[]): Inode[] {
  if (descriptors.length === 0) return [];
  return chunks(request(["read_handles", ...descriptors.map(shared)]), 3).map((strings) => decodeInode(...strings));
}

export function writePermissions(assignments: readonly { descriptor: number; permissions: Permissions }[]): void {
  const strings = assignments.flatMap(({ descriptor, permissions }) => [
    shared(descriptor),
    ...encodePermissions(permissions),
  ]);
  if (strings.length > 0) request(["change_handles", ...strings]);
}

/**
 * Reads paths, as `rawOf` gives them, and follows no link. It leaves out those that are missing or hidden from root.
 * For a path with a limit, `seen` also gets a link's target, or a file's content if that is no larger.
 */
export function readPaths(
  limits: ReadonlyMap<string, number>,
  seen: (rawPath: string, inode: Inode, content?: Buffer) => void,
): void {
  request(["read_paths", ...[...limits].flatMap(([path, limit]) => [path, `${limit}`])], {
    inode: ([path = "", numbers, access, defaults, content]) =>
      seen(path, decodeInode(numbers, access, defaults), content === undefined ? content : bytesOf(content)),
  });
}
