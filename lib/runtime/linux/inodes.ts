import { closeSync, lstatSync, type PathLike, type Stats } from "node:fs";
import { posix } from "node:path";
import type { Stat } from "../../targets/host/state/facts";
import { closing, openFolder, statPath, toStat } from "./descriptors";
import { attempt, inherited, type Outcome, programError } from "./programs";

export interface Handle {
  readonly descriptor: number;
  readonly stat: Stat;
}

export function hasAcl({ type }: Pick<Stat, "type">): boolean {
  return type === "file" || type === "folder";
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

/** Treats a file as hard-linked unless it is certain that it is not. */
export function statForChange(opened: Stats, entry: PathLike): Stat {
  const stat = toStat(opened);
  return stat.type === "file" && !isOnlyName(opened, entry) ? { ...stat, links: 2 } : stat;
}

/** Both tools refuse a link, so they cannot take the file's /proc path. They run in its folder instead. */
function inFolder(path: string, argv: string[]): Outcome {
  return closing(openFolder(posix.dirname(path)), (folder) =>
    attempt([...argv, `./${posix.basename(path)}`], { descriptors: [folder], cwd: inherited(0) }),
  );
}

function isOurs(path: string): boolean {
  const stat = statPath(path);
  return stat?.type === "file" && stat.uid === 0 && stat.links === 1;
}

export function isAppendOnly(path: string): boolean {
  return isOurs(path) && /^\S*a\S* /.test(inFolder(path, ["lsattr"]).stdout.toString());
}

export function setAppendOnly(path: string, on: boolean): void {
  if (!isOurs(path)) throw new Error("somebody has put another file in its place");
  const outcome = inFolder(path, ["chattr", on ? "+a" : "-a"]);
  const problem = "tasks need a file system with append-only files, such as ext4, XFS or Btrfs";
  if (outcome.status !== 0) throw programError(`${problem} (${outcome.stderr})`, outcome);
}
