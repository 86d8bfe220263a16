import {
  closeSync,
  fchmodSync,
  fchownSync,
  futimesSync,
  lstatSync,
  openSync,
  type PathLike,
  renameSync,
  type Stats,
  unlinkSync,
} from "node:fs";
import type { Inode, Stat } from "../../targets/host/state/facts";
import { aclOf } from "../../targets/host/state/permissions";
import { readAcls } from "./acls";
import { closing, toStat, unlessMissing } from "./descriptors";
import { stagedName } from "./our-names";
import { inherited, run } from "./programs";

export interface Handle {
  readonly descriptor: number;
  readonly stat: Stat;
}

export function hasAcl({ type }: Stat): boolean {
  return type === "file" || type === "folder";
}

/** Reads the ACLs of many handles in one call. */
function readInodes(handles: readonly Handle[]): Inode[] {
  const acls = readAcls(handles.filter(({ stat }) => hasAcl(stat)).map(({ descriptor }) => descriptor));
  let next = 0;
  return handles.map(({ stat }) => {
    const { type, uid, gid, mode, links } = stat;
    const { access, defaults } = (hasAcl(stat) ? acls[next++] : undefined) ?? { access: aclOf(mode) };
    return { type, uid, gid, links, special: mode >> 9, access, defaults };
  });
}

export function withInodes<T extends Handle>(handles: T[]): (T & { inode: Inode })[] {
  return readInodes(handles).map((inode, index) => Object.assign(handles[index] as T, { inode }));
}

export function closeAll(handles: readonly { descriptor: number }[]): void {
  for (const { descriptor } of handles) closeSync(descriptor);
}

/**
 * Whether `entry` is the file's only name. A count of one is not enough: somebody could link another's file here,
 * let us open it, and unlink it again.
 */
function isOnlyName(opened: Stats, entry: PathLike): boolean {
  const named = opened.nlink === 1 ? lstatSync(entry, { throwIfNoEntry: false }) : undefined;
  return named?.ino === opened.ino && named.nlink === 1 && named.ctimeMs === opened.ctimeMs;
}

/** A file that may have another name counts as having one. */
export function statForChange(opened: Stats, entry: PathLike): Stat {
  const stat = toStat(opened);
  return stat.type === "file" && !isOnlyName(opened, entry) ? { ...stat, links: 2 } : stat;
}

/** Gives `entry`, in the working directory, an inode of its own with the same content and owner. False if it cannot. */
export function replaceWithCopy(original: number, { uid, gid, mode, atime, mtime }: Stats, entry: PathLike): boolean {
  const staged = stagedName();
  try {
    closing(openSync(staged, "wx", 0o600), (copy) => {
      run(["cp", "--reflink=auto", "--", inherited(0), inherited(1)], { descriptors: [original, copy] });
      fchownSync(copy, uid, gid);
      fchmodSync(copy, mode & 0o777);
      futimesSync(copy, atime, mtime);
    });
    renameSync(staged, entry);
    return true;
  } catch {
    unlessMissing(() => lstatSync(staged) && unlinkSync(staged));
    return false;
  }
}
