import type { Model } from "../../model/model";
import { isWithin } from "../../model/paths";
import { layoutOf } from "../../posture/layout";
import { rawOf } from "../system/walk";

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

/** Which folders the monitor lists. All paths here have one character for each byte. */
export class Scope {
  readonly tops: readonly string[];
  private readonly trees: readonly string[];
  private readonly ownLogs: string;
  private readonly state: string;

  constructor(root: string, watches: readonly Watch[]) {
    this.tops = watches.map(({ path }) => rawOf(path)).sort();
    this.trees = watches.filter(({ recursive }) => recursive).map(({ path }) => rawOf(path));
    this.ownLogs = rawOf(`${layoutOf(root).logs}/horizon_aios_`);
    this.state = rawOf(layoutOf(root).state);
  }

  /** Our own logs would make the monitor log its logging. */
  ignores(path: string): boolean {
    return path.startsWith(this.ownLogs) || isWithin(path, this.state);
  }

  lists(folder: string): boolean {
    return !this.ignores(folder) && (this.tops.includes(folder) || this.trees.some((tree) => isWithin(folder, tree)));
  }
}
