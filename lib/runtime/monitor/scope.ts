import { DRIFT_LOG, layoutOf, ownLogFolders } from "../../core/layout";
import { isWithin } from "../../core/paths";
import type { Model } from "../../model/model";
import { rawOf } from "../linux/raw-paths";

export interface Watch {
  readonly path: string;
  readonly recursive: boolean;
}

export function watchesOf({ root, monitor }: Model): Watch[] {
  const layout = layoutOf(root);
  return [
    ...[layout.system, `${root}/usrbin`, layout.claude, ...monitor.watch].map((path) => ({ path, recursive: true })),
    ...[root, layout.memory].map((path) => ({ path, recursive: false })),
    { path: layout.brains, recursive: monitor.brainFolders },
  ];
}

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/"));

/** Which folders the monitor lists. All paths here have one character for each byte. */
export class Scope {
  readonly tops: readonly string[];
  private readonly trees: readonly string[];
  private readonly ours: readonly string[];

  constructor(root: string, watches: readonly Watch[]) {
    this.tops = watches.map(({ path }) => rawOf(path)).sort();
    this.trees = watches.filter(({ recursive }) => recursive).map(({ path }) => rawOf(path));
    const { logs, state } = layoutOf(root);
    this.ours = [...ownLogFolders(logs), `${logs}/${DRIFT_LOG}`, state].map(rawOf);
  }

  /** Our own logs would make the monitor log its logging. */
  ignores(path: string): boolean {
    return path.includes("horizon_aios") && this.ours.some((one) => isWithin(path, one));
  }

  covers(path: string): boolean {
    return this.lists(parentOf(path)) || this.tops.includes(path);
  }

  lists(folder: string): boolean {
    return !this.ignores(folder) && (this.tops.includes(folder) || this.trees.some((tree) => isWithin(folder, tree)));
  }
}
