import { fstatSync, lstatSync, opendirSync, openSync, type Stats } from "node:fs";
import { at, closing, HANDLE, openFolder, unlessHidden } from "../linux/descriptors";
import { bytesOf, rawOf } from "../linux/raw-paths";

export const MOST_NAMES = 100_000;
const MOST_PATH_BYTES = 32_000_000;
const DEEPEST = 32;

export interface File {
  /** One character for each byte. */
  readonly path: string;
  /** `NAME/INODE/VERSION`. It leaves the folder out, so that a job can move finished files aside. */
  readonly key: string;
  readonly uid: number;
  readonly changed: number;
}

function fileOf(path: string, name: string, { ino, size, mtimeMs, birthtimeMs, uid, ctimeMs }: Stats): File {
  return { path, key: `${name}/${ino}-${birthtimeMs}/${size}-${mtimeMs}`, uid, changed: ctimeMs };
}

export interface Scan {
  readonly files: readonly File[];
  /** False if the folder could not be read, or is past the limits. */
  readonly isWhole: boolean;
}

/** Follows no link. It skips names that start with a dot, as programs give those to unfinished files. */
export function scanFolder(top: string): Scan {
  const files: File[] = [];
  let [names, bytes] = [0, 0];
  const hasRoom = (): boolean => names < MOST_NAMES && bytes < MOST_PATH_BYTES;
  const list = (folder: string, depth: number, descriptor: number): true => {
    const listing = opendirSync(at(descriptor), { encoding: "latin1" });
    try {
      for (let name; hasRoom() && (name = listing.readSync()?.name); names++) {
        if (name.startsWith(".")) continue;
        const [path, entry] = [`${folder}/${name}`, bytesOf(at(descriptor, name))];
        bytes += path.length;
        const stats = unlessHidden(() => lstatSync(entry));
        if (stats?.isFile()) files.push(fileOf(path, name, stats));
        if (stats?.isDirectory() && depth < DEEPEST)
          unlessHidden(() =>
            closing(openSync(entry, HANDLE), (inner) => fstatSync(inner).isDirectory() && list(path, depth + 1, inner)),
          );
      }
      return true;
    } finally {
      listing.closeSync();
    }
  };
  const wasRead = unlessHidden(() => closing(openFolder(top), (descriptor) => list(rawOf(top), 0, descriptor)));
  return { files, isWhole: wasRead === true && hasRoom() };
}
