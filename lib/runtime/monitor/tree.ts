import { constants, fstatSync, type FSWatcher, lstatSync, openSync, readdirSync, type Stats, watch } from "node:fs";
import { at, closing, codeOf, HANDLE, openFolder, unlessMissing } from "../linux/descriptors";
import { bytesOf } from "../linux/raw-paths";
import { parentOf, type Scope } from "./scope";

/** What is remembered of an entry: `IDENTITY CONTENT PERMISSIONS CTIME`. One string, since there may be millions. */
export type Mark = string;

export interface Difference {
  /** One character for each byte. */
  readonly path: string;
  readonly before?: Mark;
  readonly after?: Mark;
}

export const identityOf = (mark: Mark): string => mark.slice(0, mark.indexOf(" "));
export const timeOf = (mark: Mark): number => Number(mark.slice(mark.lastIndexOf(" ") + 1));
export const isFolder = (mark: Mark | undefined): boolean => mark?.startsWith("d") === true;
export const contentOf = (mark: Mark): string => mark.split(" ")[1] ?? "";
export const withoutTime = (mark: Mark): string => mark.slice(0, mark.lastIndexOf(" "));

function markOf(stats: Stats): Mark {
  const folder = stats.isDirectory();
  // A file system hands out a freed inode number at once; the birth time tells the two files apart.
  const identity = `${folder ? "d" : "f"}${stats.ino}.${Math.round(stats.birthtimeMs * 1000) % 1e9}`;
  return [
    identity,
    folder ? "-" : `${stats.size}.${Math.round(stats.mtimeMs) % 1e9}`,
    `${stats.mode}.${stats.uid}.${stats.gid}`,
    stats.ctimeMs,
  ].join(" ");
}

interface Folder {
  readonly entries: Map<string, Mark>;
  watcher?: FSWatcher;
  inode?: number;
}

export interface Listener {
  /** Something happened to this name. It is only a hint: the truth is what `lstat` then says. */
  readonly hint: (folder: string, name: string, cameOrWent: boolean) => void;
  /** Changes in this folder will only be found by a full comparison, or not at all. */
  readonly blind: (folder: string, reason: string) => void;
  readonly found: (difference: Difference) => void;
}

const DEEPEST = 256;

/** The last known state of the watched folders, and the comparison of that with the disk. It follows no link. */
export class Tree {
  private readonly folders = new Map<string, Folder>();

  constructor(
    private readonly scope: Scope,
    private readonly listener: Listener,
  ) {}

  remember(path: string, mark: Mark | undefined): void {
    const cut = path.lastIndexOf("/");
    const { entries } = this.folderAt(path.slice(0, cut));
    if (mark === undefined) entries.delete(path.slice(cut + 1));
    else entries.set(path.slice(cut + 1), mark);
  }

  *marks(): Iterable<[path: string, mark: Mark]> {
    for (const [folder, { entries }] of this.folders)
      for (const [name, mark] of entries) yield [`${folder}/${name}`, mark];
  }

  /** Compares the watched tops themselves, and all below them: always, or only where a top is new. */
  compareTops(depth: "all" | "new", hinted: ReadonlySet<string> = new Set()): void {
    for (const top of this.scope.tops.filter((path) => this.scope.lists(path) && !this.scope.lists(parentOf(path)))) {
      const [parent, name] = [parentOf(top), top.slice(top.lastIndexOf("/") + 1)];
      const look = { hinted: hinted.has(top), deep: depth === "all" };
      const reached = this.inFolder(parent, (descriptor) => this.compareEntry(parent, descriptor, name, look));
      const mark = this.folders.get(parent)?.entries.get(name);
      if (!reached && mark !== undefined) {
        this.drop(top);
        this.remember(top, undefined);
        this.listener.found({ path: top, before: mark });
      }
      if (!reached || !isFolder(mark)) this.listener.blind(top, "no_such_folder");
    }
  }

  /** `names` says for each whether it was created, deleted or renamed. */
  compareHinted(folder: string, names: ReadonlyMap<string, boolean>, transient: (path: string) => void): void {
    if (!this.folders.has(folder)) return;
    this.inFolder(folder, (descriptor) => {
      // Another folder has taken this name, which its parent's hint deals with.
      if (fstatSync(descriptor).ino !== this.folders.get(folder)?.inode) return;
      for (const [name, cameOrWent] of names) {
        if (!this.compareEntry(folder, descriptor, name, { hinted: true, deep: false }) && cameOrWent)
          transient(`${folder}/${name}`);
      }
    });
  }

  private folderAt(path: string): Folder {
    const folder = this.folders.get(path) ?? { entries: new Map() };
    this.folders.set(path, folder);
    return folder;
  }

  private inFolder(path: string, work: (descriptor: number) => void): boolean {
    const descriptor = this.guarded(path, () => openFolder(path, "latin1"));
    if (descriptor !== undefined) closing(descriptor, work);
    return descriptor !== undefined;
  }

  /** What a user can make unreadable, such as a FUSE mount, must not stop the monitor. */
  private guarded<T>(path: string, work: () => T): T | undefined {
    try {
      return unlessMissing(work);
    } catch (error) {
      this.listener.blind(path, codeOf(error) === "ENOSPC" ? "watch_limit" : `unreadable (${codeOf(error)})`);
      return undefined;
    }
  }

  private compareFolder(path: string, descriptor: number): void {
    const folder = this.folderAt(path);
    const { ino } = fstatSync(descriptor);
    if (folder.inode !== ino || !folder.watcher) {
      folder.watcher?.close();
      folder.inode = ino;
      // Watched before it is listed, so that nothing falls in between. Events on the folder itself are named ".".
      folder.watcher = this.guarded(path, () =>
        watch(at(descriptor, "."), { encoding: "latin1" }, (type, name) =>
          this.listener.hint(path, name ?? ".", type === "rename"),
        ),
      );
    }
    const names = this.guarded(path, () => readdirSync(at(descriptor), "latin1"));
    for (const name of names ? new Set([...names, ...folder.entries.keys()]) : [])
      this.compareEntry(path, descriptor, name, { hinted: false, deep: true });
  }

  /** Returns whether the name is, or was known to be, there. */
  private compareEntry(
    folder: string,
    descriptor: number,
    name: string,
    { hinted, deep }: { hinted: boolean; deep: boolean },
  ): boolean {
    const path = `${folder}/${name}`;
    if (this.scope.ignores(path)) return true;
    const entry = bytesOf(at(descriptor, name));
    const stats = this.guarded(path, () => lstatSync(entry, { throwIfNoEntry: false }));
    const [before, after] = [this.folders.get(folder)?.entries.get(name), stats && markOf(stats)];
    const same = before !== undefined && after !== undefined && identityOf(before) === identityOf(after);

    if (isFolder(before) && !same) this.drop(path);
    // A folder's two times move together when its entries change, and apart when its ACL does.
    const onlyEntries =
      same &&
      stats?.isDirectory() &&
      withoutTime(before) === withoutTime(after) &&
      !hinted &&
      stats.ctimeMs === stats.mtimeMs;
    if (before !== after && !onlyEntries) {
      this.remember(path, after);
      this.listener.found({ path, before, after });
    }
    if (isFolder(after) && this.scope.lists(path) && (deep || !same)) {
      const inner =
        path.split("/").length > DEEPEST
          ? this.listener.blind(path, "too_deep")
          : this.guarded(path, () => openSync(entry, HANDLE | constants.O_DIRECTORY));
      if (inner !== undefined) closing(inner, () => this.compareFolder(path, inner));
    }
    return before !== undefined || after !== undefined;
  }

  private drop(path: string): void {
    const folder = this.folders.get(path);
    this.folders.delete(path);
    folder?.watcher?.close();
    for (const [name, before] of folder?.entries ?? []) {
      if (isFolder(before)) this.drop(`${path}/${name}`);
      this.listener.found({ path: `${path}/${name}`, before });
    }
  }
}
