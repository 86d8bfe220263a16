import { closeSync, constants, fstatSync, openSync, readdirSync } from "node:fs";
import type { Inode, Stat } from "../../targets/host/state/facts";
import { BATCH } from "./acls";
import { at, closing, codeOf, HANDLE, openFolder, toStat, unlessMissing } from "./descriptors";
import { closeAll, type Handle, hasAcl, replaceWithCopy, statForChange, withInodes } from "./inodes";

/** Each level holds a descriptor open. */
const DEEPEST = 256;

export interface Visit extends Handle {
  /** One character for each byte, since a name need not be UTF-8. See `bytesOf`. */
  readonly rawPath: string;
  readonly depth: number;
  readonly inode: Inode;
}

export interface WalkOptions {
  readonly recursive: boolean;
  /** Paths that are neither visited nor entered, as `rawOf` gives them. */
  readonly stops: ReadonlySet<string>;
  /** The files will be changed, so make sure that each has no other name. */
  readonly changing: boolean;
  /** Picks the files with several names that first get a copy of their own here. */
  readonly detaches?: (stat: Stat) => boolean;
  readonly skipped: (path: string, why: string) => void;
}

export const rawOf = (path: string): string => Buffer.from(path).toString("latin1");
export const bytesOf = (rawPath: string): Buffer => Buffer.from(rawPath, "latin1");

/** Visits the files and folders below `top` in batches, following no link, until `visit` returns false. */
export function walk(top: string, options: WalkOptions, visit: (batch: Visit[]) => boolean): void {
  const root = unlessMissing(() => openFolder(top));
  if (root === undefined) return;
  const { dev } = fstatSync(root);
  const skip = (rawPath: string, why: string): void => options.skipped(bytesOf(rawPath).toString(), why);
  let batch: Omit<Visit, "inode">[] = [];
  let wanted = true;

  const flush = (): void => {
    const full = batch;
    batch = [];
    try {
      if (wanted && full.length > 0) wanted = visit(withInodes(full));
    } finally {
      closeAll(full);
    }
  };

  /** Returns a second handle on a folder that is to be entered. */
  const admit = (
    entry: Buffer | string,
    rawPath: string,
    depth: number,
    mayDetach: boolean = true,
  ): number | undefined => {
    const descriptor = unlessMissing(() => openSync(entry, HANDLE));
    if (descriptor === undefined) return undefined;
    let kept = false;
    try {
      const stats = fstatSync(descriptor);
      const stat = options.changing ? statForChange(stats, entry) : toStat(stats);
      if (stat.type === "folder" && stats.dev !== dev) return void skip(rawPath, "it is another file system");
      if (!hasAcl(stat)) return undefined;

      if (
        mayDetach &&
        stats.isFile() &&
        stats.nlink > 1 &&
        options.detaches?.(stat) &&
        replaceWithCopy(descriptor, stats, entry)
      ) {
        return admit(entry, rawPath, depth, false);
      }
      kept = batch.push({ descriptor, stat, rawPath, depth }) > 0;
      if (stat.type !== "folder" || !options.recursive) return undefined;
      if (depth >= DEEPEST) return void skip(rawPath, `what it holds is more than ${DEEPEST} folders deep`);
      return openSync(`${at(descriptor)}/.`, HANDLE | constants.O_DIRECTORY);
    } catch (error) {
      // A user's FUSE mount refuses even root.
      if (codeOf(error) !== "EACCES" && codeOf(error) !== "ENOTCONN") throw error;
      return void skip(rawPath, "root cannot look at it");
    } finally {
      if (!kept) closeSync(descriptor);
    }
  };

  // Names are opened from the working directory, which is as safe as /proc/self/fd and much quicker.
  const descend = (folder: number, folderPath: string, depth: number): void => {
    process.chdir(at(folder));
    for (const name of unlessMissing(() => readdirSync(".", "latin1")) ?? []) {
      const rawPath = `${folderPath}/${name}`;
      if (!wanted) return;
      if (options.stops.has(rawPath)) continue;
      const inner = admit(/[\x80-\xff]/.test(name) ? bytesOf(name) : name, rawPath, depth);
      if (batch.length >= BATCH) flush();
      if (inner === undefined) continue;
      closing(inner, () => descend(inner, rawPath, depth + 1));
      process.chdir(at(folder));
    }
  };

  try {
    closing(root, () => descend(root, rawOf(top), 1));
  } finally {
    process.chdir("/");
  }
  flush();
}
