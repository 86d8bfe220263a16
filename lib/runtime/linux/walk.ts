import { openSync } from "node:fs";
import { chunks } from "../../core/collections";
import type { Permissions } from "../../targets/access/permissions";
import type { Inode } from "../../targets/host/state/facts";
import { decodeInode, encodePermissions } from "./acls";
import { closing, O_PATH, openFolder, unlessHidden } from "./descriptors";
import { request, shared } from "./helper/helper";
import { closeAll } from "./inodes";
import { fileSystemTypes, LOCAL_FILE_SYSTEMS } from "./mounts";
import { bytesOf, rawOf } from "./raw-paths";
import { STAGED_PREFIX } from "./temporary";

export interface Visit {
  readonly descriptor: number;
  /** As `rawOf` gives it. Its middle is cut out where it is too long to open. */
  readonly rawPath: string;
  readonly depth: number;
  readonly inode: Inode;
  /** On another file system than the top, or in a subvolume of it. */
  readonly foreign: boolean;
}

export interface Decision {
  /** The permissions that the walk gives the inode. */
  readonly wanted?: Permissions;
  /**
   * The decision also holds for the inodes that differ from this one only in name, content, and depth below the
   * second level. They are read and changed, but need no visit. At the walk's end, this gets their number.
   */
  readonly forAlike?: (count: number) => void;
}

export interface WalkOptions {
  readonly recursive: boolean;
  /** Paths that are neither visited nor entered. */
  readonly stops: readonly string[];
  /** Set if files will be changed. A file then counts as hard-linked unless it is certain that it is not. */
  readonly changing?: {
    /** Where this matches the path below the top, each inode gets a visit before it is changed. */
    readonly apart: RegExp;
    /** The files of these uids that have several names first get a copy of their own here. */
    readonly detaches: readonly number[];
  };
  /** The inodes with these numbers always get a visit. */
  readonly watched?: readonly number[];
  /** `hides` is true if the skipped path may hold files whose access we manage. */
  readonly skipped: (path: string, why: string, hides: boolean) => void;
}

const MOST_REMEMBERED = 10_000;
const NO_CHANGE = ["", "", ""];

/**
 * Reads all but the links below `top`, at any depth. `visit` gets them in batches, and returns a decision for each, or
 * nothing to end the walk. A file that cannot be changed fails the walk only after all the others are done. Returns the
 * last time that a folder changed.
 */
export function walk(top: string, options: WalkOptions, visit: (batch: Visit[]) => Decision[] | undefined): number {
  const { recursive, changing, watched = [], skipped } = options;
  const root = unlessHidden(() => openFolder(top));
  if (root === undefined) return 0;
  const remembered: Decision[] = [];
  let types: Map<string, string> | undefined;

  const visits = ([helper, ...strings]: string[]): string[] => {
    const batch: Visit[] = [];
    try {
      for (const [numbers = "", rawPath = "", ...described] of chunks(strings, 5)) {
        const [handle, depth = 0, foreign] = numbers.split(" ").map(Number);
        const descriptor = openSync(`${helper}/fd/${handle}`, O_PATH);
        batch.push({ descriptor, rawPath, depth, foreign: foreign === 1, inode: decodeInode(...described) });
      }
      const decisions = visit(batch);
      const answers = decisions?.flatMap((decision) => [
        decision.forAlike && remembered.length < MOST_REMEMBERED ? `${remembered.push(decision) - 1}` : "",
        ...(decision.wanted ? encodePermissions(decision.wanted) : NO_CHANGE),
      ]);
      return answers ? ["goes on", ...answers] : [""];
    } finally {
      closeAll(batch);
    }
  };
  const crossing = ([rawPath = ""]: string[]): string[] => {
    // If it is not a mount point, it is a subvolume.
    if (LOCAL_FILE_SYSTEMS.includes((types ??= fileSystemTypes()).get(rawPath) ?? "btrfs")) return ["enter"];
    skipped(bytesOf(rawPath).toString(), "it is a remote or virtual file system", false);
    return [""];
  };
  const hidden = ([rawPath = ""]: string[]): void =>
    skipped(bytesOf(rawPath).toString(), "root cannot look at it", true);

  const settings = [
    ...[recursive, changing].map((flag) => (flag ? "yes" : "")),
    changing?.apart.source ?? "",
    STAGED_PREFIX,
    ...[watched.map(BigInt), changing?.detaches ?? []].map((numbers) => numbers.join(" ")),
  ];
  const [changed, ...repeats] = closing(root, () =>
    request(["walk", shared(root), rawOf(top), ...settings, ...options.stops.map(rawOf)], { visits, crossing, hidden }),
  );
  for (const [id, count] of chunks(repeats, 2)) remembered[Number(id)]?.forAlike?.(Number(count));
  return Number(changed);
}
