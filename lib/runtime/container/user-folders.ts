import { execFile } from "node:child_process";
import { chownSync, fstatSync, type Stats, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { groupBy } from "../../core/collections";
import { isWithin } from "../../core/paths";
import { idsOf, uidOfBrain } from "../../features/access/accounts";
import type { Model } from "../../model/model";
import { FOLDERS_VARIABLE } from "../../targets/container/image-paths";
import { projectPaths, writtenPaths } from "../../targets/docker/mounts";
import { BATCH } from "../linux/acls";
import { at, openPath, unlessHidden } from "../linux/descriptors";
import { closeAll } from "../linux/inodes";
import { attempt, inherited } from "../linux/programs";
import { rawOf } from "../linux/raw-paths";

/*
 * A folder of the user's belongs to their uid, and what a brain makes there to the brain's. ACLs let each use the
 * other's files, and what a brain has left alone for a while goes to the user. Docker Desktop needs and has neither.
 */

const SWEEP_MS = 30_000;

const declared = (): string[] => JSON.parse(process.env[FOLDERS_VARIABLE] ?? "[]") as string[];

export const isUserFolder = (path: string): boolean => declared().some((folder) => isWithin(path, folder));

/** The entries that `find` picks, one character for each byte. It fails for a file that has just gone. */
function candidates(folder: string, tests: readonly string[]): Promise<string[]> {
  const options = { encoding: "latin1", maxBuffer: Infinity } as const;
  return new Promise((resolve) =>
    execFile("find", [folder, "-xdev", "-type", "d,f", "(", ...tests, ")", "-print0"], options, (_, stdout) =>
      resolve(stdout.split("\0").slice(0, -1)),
    ),
  );
}

/** A brain can swap names at any time. So `entriesFor` judges the open file, and the change goes to that very file. */
async function addEntries(
  folder: string,
  tests: readonly string[],
  entriesFor: (stats: Stats, descriptor: number, isTop: boolean) => string | undefined,
): Promise<void> {
  const paths = await candidates(folder, tests);
  for (let start = 0; start < paths.length; start += BATCH) {
    const opened = paths.slice(start, start + BATCH).flatMap((path) => {
      const descriptor = unlessHidden(() => openPath(path, 0, "latin1"));
      if (descriptor === undefined) return [];
      const stats = fstatSync(descriptor);
      const isPlain = stats.isDirectory() || stats.isFile();
      return { descriptor, entries: isPlain ? entriesFor(stats, descriptor, path === rawOf(folder)) : undefined };
    });
    for (const [entries, some] of groupBy(opened, (one) => one.entries ?? "")) {
      const descriptors = some.map(({ descriptor }) => descriptor);
      const argv = ["setfacl", "--modify", entries, ...descriptors.map((_, index) => inherited(index))];
      // It fails where there are no ACLs. The brain's proof shows if that matters.
      if (entries) attempt(argv, { descriptors });
    }
    closeAll(opened);
    await setImmediate();
  }
}

/** A file that only its owner can read, such as a `.env`, stays so. */
async function share(model: Model, folder: string, since: number): Promise<void> {
  const [{ uid, gid }, entries] = [statSync(folder), `g:${idsOf(model).brains}:rwX`];
  const writers = model.brains.filter(({ grants }) => grants.some(({ path }) => path === folder)).map(uidOfBrain);
  const tests = ["-newerct", `@${Math.floor(since / 1000)}`, ...writers.flatMap((one) => ["-o", "-uid", `${one}`])];
  await addEntries(folder, tests, (stats, descriptor, isTop) => {
    const isBrains = writers.includes(stats.uid);
    try {
      if (isBrains && stats.ctimeMs < Date.now() - SWEEP_MS) chownSync(at(descriptor), uid, gid);
    } catch {
      // As on a share that squashes root. The ACLs still let the user work.
    }
    if (!isBrains && !isTop && !(stats.mode & 0o044)) return undefined;
    return stats.isDirectory() ? `${entries},d:${entries},d:u:${uid}:rwX` : entries;
  });
}

/** Resolves once the brains can use the folders. One that they only read is changed only if others cannot read it. */
export async function shareUserFolders(model: Model): Promise<void> {
  const written = new Set(writtenPaths(model));
  const paths = projectPaths(model).filter(isUserFolder);
  for (const folder of paths.filter((path) => !written.has(path)))
    await addEntries(folder, ["!", "-perm", "-o=r"], ({ mode }, _, isTop) =>
      isTop || mode & 0o040 ? `g:${idsOf(model).brains}:rX` : undefined,
    );
  const sweep = async (since: number): Promise<void> => {
    const started = Date.now();
    for (const folder of paths.filter((path) => written.has(path)))
      await share(model, folder, since).catch(console.error);
    setTimeout(() => void sweep(started - 1000), SWEEP_MS).unref();
  };
  await sweep(0);
}
