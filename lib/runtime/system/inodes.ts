import { closeSync, fstatSync, lstatSync, type PathLike } from "node:fs";
import type { Inode, Stat } from "../../targets/host/state/facts";
import { aclOf } from "../../targets/host/state/permissions";
import { readAcls } from "./acls";

export interface Handle {
  readonly descriptor: number;
  readonly stat: Stat;
}

export function hasAcl({ type }: Stat): boolean {
  return type === "file" || type === "folder";
}

/** Reads the ACLs of many handles in one call. */
export function withInodes<T extends Handle>(handles: readonly T[]): (T & { inode: Inode })[] {
  const acls = readAcls(handles.filter(({ stat }) => hasAcl(stat)).map(({ descriptor }) => descriptor));
  let next = 0;
  return handles.map((handle) => {
    const { type, uid, gid, mode, links } = handle.stat;
    const { access, defaults } = (hasAcl(handle.stat) ? acls[next++] : undefined) ?? { access: aclOf(mode) };
    return { ...handle, inode: { type, uid, gid, links, special: mode >> 9, access, defaults } };
  });
}

export function closeAll(handles: readonly { descriptor: number }[]): void {
  for (const { descriptor } of handles) closeSync(descriptor);
}

/**
 * Whether `entry` is the file's only name. A count of one is not enough: somebody could link another's file here,
 * let us open it, and unlink it again.
 */
export function isOnlyName(descriptor: number, entry: PathLike): boolean {
  const opened = fstatSync(descriptor, { bigint: true });
  const named = lstatSync(entry, { bigint: true, throwIfNoEntry: false });
  return opened.nlink === 1n && named?.ino === opened.ino && named.nlink === 1n && named.ctimeNs === opened.ctimeNs;
}
