import { renameSync, rmSync } from "node:fs";
import { RUN_VERSION } from "../../features/jobs/history";
import { writeAtomically } from "../../loaders/atomic-write";
import { unlessMissing } from "../linux/descriptors";
import { bytesOf } from "../linux/raw-paths";
import { type File, MOST_NAMES, scanFolder } from "./folder-scan";
import { type JobHistory, parseStored, readText } from "./history";

/* `onFiles` compares the folder with what the job has seen, and needs no event. So nothing is missed while we are down. */

/** A file has settled once it has not changed for this long. */
const SETTLE_MS = 5_000;
/** Settled files wait for the rest of their burst, but no longer than this. */
const LONGEST_BURST_MS = 60_000;
/** How many runs in a row may be started by nothing but what the run before may have written. */
const MOST_ECHOES = 2;

interface Keys {
  readonly keys: readonly string[];
  /** Files that the last run may have changed itself, and how many runs in a row had only such files. */
  readonly echoes?: readonly string[];
  readonly echoCount?: number;
}

/** The run that has ended, and what its brain can have done meanwhile. */
export interface Writer {
  readonly uid: number;
  readonly started: number;
  readonly canWrite: boolean;
  /** No other job of the brain ran. */
  readonly isAlone: boolean;
}

/** A clock that was set back must not hold a file up. */
const ageOf = ({ changed }: File): number => Math.abs(Date.now() - changed);
const withoutName = (key: string): string => key.slice(key.indexOf("/"));
const inodeOf = (key: string): string | undefined => key.split("/")[1];

/** `claimed` lists the files of a run that is going on. It is renamed to `served`, which is then merged into `seen`. */
export class WatchedFolder {
  /** Why the last look may have passed over some files. */
  problem?: string;

  constructor(
    private readonly folder: string,
    private readonly history: JobHistory,
  ) {}

  isDue(): boolean {
    const { echoes, echoCount = 0 } = this.read("seen");
    const [unseen, held] = [this.unseen(), new Set(echoCount >= MOST_ECHOES ? echoes : [])];
    const ages = unseen.filter(({ key }) => !held.has(key)).map(ageOf);
    if (ages.length < unseen.length)
      this.problem = "its runs keep changing its own folder, so those files wait for another trigger";
    return ages.length > 0 && (ages.every((age) => age >= SETTLE_MS) || ages.some((age) => age >= LONGEST_BURST_MS));
  }

  /** Throws if the disk has no room for a claim. */
  tryClaim(): void {
    this.claim("trial");
    rmSync(this.history.file("trial"));
  }

  /** Notes the new files that a run is given, and returns their paths, each ended by a NUL. */
  claim(name: string = "claimed"): Buffer {
    const files = this.unseen().filter((file) => ageOf(file) >= SETTLE_MS);
    this.write(name, { keys: [...this.read("served").keys, ...files.map(({ key }) => key)] });
    return bytesOf(
      files
        .map(({ path }) => `${path}\0`)
        .sort()
        .join(""),
    );
  }

  dropClaim(): void {
    rmSync(`${this.history.folder}/claimed`, { force: true });
  }

  /** Marks the claimed files as seen, and those that the run surely wrote or renamed itself. */
  markSeen(writer?: Writer): void {
    // This much needs no free space.
    unlessMissing(() => renameSync(this.history.file("claimed"), this.history.file("served")));
    const [before, served, { files, isWhole }] = [this.read("seen"), this.read("served").keys, scanFolder(this.folder)];
    const seen = new Set([...before.keys, ...served]);
    const [versions, inodes] = [new Set(served.map(withoutName)), new Set(served.map(inodeOf))];
    const echoes: string[] = [];
    for (const { key, uid, changed } of files) {
      if (!writer?.canWrite || seen.has(key) || changed < writer.started) continue;
      if (versions.has(withoutName(key)) || (uid === writer.uid && writer.isAlone)) seen.add(key);
      else if (uid === writer.uid || inodes.has(inodeOf(key))) echoes.push(key);
    }
    const formerEchoes = new Set(before.echoes);
    const wasEcho = served.length > 0 && served.every((key) => formerEchoes.has(key));
    const keys = isWhole
      ? files.map(({ key }) => key).filter((key) => seen.has(key))
      : [...seen].slice(-2 * MOST_NAMES);
    this.write("seen", { keys, echoes, echoCount: wasEcho ? (before.echoCount ?? 0) + 1 : 0 });
    rmSync(this.history.file("served"), { force: true });
  }

  private unseen(): File[] {
    const [seen, { files, isWhole }] = [
      new Set([...this.read("seen").keys, ...this.read("served").keys]),
      scanFolder(this.folder),
    ];
    this.problem = isWhole ? undefined : `its folder cannot be read, or has over ${MOST_NAMES} names`;
    return files.filter(({ key }) => !seen.has(key));
  }

  private read(name: string): Keys {
    return parseStored<Keys>(readText(`${this.history.folder}/${name}`)) ?? { keys: [] };
  }

  private write(name: string, keys: Keys): void {
    writeAtomically(this.history.file(name), JSON.stringify({ version: RUN_VERSION, ...keys }), { mode: 0o600 });
  }
}
