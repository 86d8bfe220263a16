import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { posix } from "node:path";
import { LIMITS } from "../../core/limits";
import type { Stat } from "../../targets/host/state/facts";

/*
 * Root trusts no path that others can write. Each name is opened on its own, below the descriptor of its folder
 * and without following a link, and all work is then done on the descriptor. Node has no openat, so
 * /proc/self/fd stands in for it.
 */

/** Linux has these, and Node does not export them. */
export const O_PATH = 0o10000000;
export const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;
export const HANDLE = O_PATH | constants.O_NOFOLLOW;

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** A name that is not UTF-8 grows when it is read as text, and then names nothing. */
const ABSENCES = ["ENOENT", "ENOTDIR", "ENAMETOOLONG"];

/** Undefined where the path is gone, or a folder on the way is not one. */
export function unlessMissing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (ABSENCES.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** A user's FUSE mount refuses even root, and so may a remote file system. */
export function isHidden(error: unknown): boolean {
  return ["EACCES", "ENOTCONN", "ESTALE"].includes(codeOf(error) ?? "");
}

/** For paths that others can mount on. The walk reports what is hidden. */
export function unlessHidden<T>(work: () => T): T | undefined {
  try {
    return unlessMissing(work);
  } catch (error) {
    if (isHidden(error)) return undefined;
    throw error;
  }
}

export function at(descriptor: number, name?: string): string {
  return name === undefined ? `/proc/self/fd/${descriptor}` : `/proc/self/fd/${descriptor}/${name}`;
}

/** By path, the folders that `holdingFolders` keeps open. */
let held: Map<string, number> | undefined;
const MOST_HELD = 256;

/** While `work` runs, a folder is opened once for all the paths in it. So `work` must not move or replace any. */
export function holdingFolders<T>(work: () => T): T {
  held = new Map();
  try {
    return work();
  } finally {
    release(held);
    held = undefined;
  }
}

/** Holding recurses through a path's folders, and a brain can choose a path of any depth. */
function heldFor(path: string): typeof held {
  return path.length <= LIMITS.pathBytes ? held : undefined;
}

function release(folders: Map<string, number>): void {
  for (const folder of folders.values()) closeSync(folder);
  folders.clear();
}

function heldFolder(folders: Map<string, number>, path: string): number {
  let folder = folders.get(path);
  if (folder !== undefined) return folder;
  folder = openFolder(path);
  if (folders.size === MOST_HELD) release(folders);
  folders.set(path, folder);
  return folder;
}

/** A handle on whatever is at `path`, be it a link. Fails if a folder above it is one. */
export function openPath(path: string, flags: number = 0, encoding: BufferEncoding = "utf8"): number {
  if (heldFor(path) && path !== "/" && encoding === "utf8")
    return inFolderOf(path, (entry) => openSync(entry, HANDLE | flags));
  const names = path.split("/").filter((name) => name !== "");
  let descriptor = openSync("/", HANDLE);
  for (const [index, name] of names.entries()) {
    const parent = descriptor;
    try {
      descriptor = openSync(
        Buffer.from(at(parent, name), encoding),
        HANDLE | (index < names.length - 1 ? constants.O_DIRECTORY : flags),
      );
    } finally {
      closeSync(parent);
    }
  }
  return descriptor;
}

export function openFolder(path: string, encoding?: BufferEncoding): number {
  return openPath(path, constants.O_DIRECTORY, encoding);
}

export function closing<T>(descriptor: number, work: (descriptor: number) => T): T {
  try {
    return work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Gives `work` a name for `path` in which only the last component can be a link. */
export function inFolderOf<T>(path: string, work: (entry: string, folder: number) => T): T {
  const inside = (folder: number): T => work(at(folder, posix.basename(path)), folder);
  const folders = heldFor(path);
  return folders ? inside(heldFolder(folders, posix.dirname(path))) : closing(openFolder(posix.dirname(path)), inside);
}

export function typeOf(mode: number): Stat["type"] {
  const { S_IFMT, S_IFDIR, S_IFREG, S_IFLNK } = constants;
  const type = mode & S_IFMT;
  return type === S_IFDIR ? "folder" : type === S_IFREG ? "file" : type === S_IFLNK ? "link" : "other";
}

export function toStat(stats: Stats): Stat {
  return { type: typeOf(stats.mode), uid: stats.uid, gid: stats.gid, mode: stats.mode & 0o7777, links: stats.nlink };
}

export function statPath(path: string): Stat | undefined {
  const stats = unlessHidden(() => inFolderOf(path, (entry) => lstatSync(entry, { throwIfNoEntry: false })));
  return stats && toStat(stats);
}

export function listPath(path: string): string[] {
  return unlessHidden(() => closing(openFolder(path), (folder) => readdirSync(at(folder)))) ?? [];
}

/** The content of a regular file of at most `limit` bytes, or else undefined. */
export function readHandle(descriptor: number, limit: number): Buffer | undefined {
  const stats = fstatSync(descriptor);
  if (!stats.isFile() || stats.size > limit) return undefined;
  // Without O_NONBLOCK, a lease on the file would hold root up.
  return closing(openSync(at(descriptor), constants.O_RDONLY | constants.O_NONBLOCK), (file) => readFileSync(file));
}

export function readPath(path: string, limit: number): Buffer | undefined {
  return unlessMissing(() => closing(openPath(path), (descriptor) => readHandle(descriptor, limit)));
}
