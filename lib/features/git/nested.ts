import { unique } from "../../core/collections";
import type { Looker } from "../confinement/repositories";

interface Reader extends Looker {
  readonly read: (path: string) => string | undefined;
}

/** The search costs each apply, and a brain can make any number of folders. */
const MOST_LOOKS = 2000;
const DEEPEST = 3;

/** The paths below `folder` of others' repositories: those up to three levels down, and submodules at any depth. */
export function repositoriesBelow({ stat, list, read }: Reader, folder: string, uid: number): string[] {
  const [found, queue] = [[] as string[], [{ path: "", depth: 0 }]];
  for (const { path, depth } of queue) {
    const here = folder + path;
    if (stat(here)?.type !== "folder") continue;
    const owner = stat(`${here}/.git`)?.uid;
    if (owner === uid && path !== "") continue;
    if (owner !== undefined && path !== "") found.push(path.slice(1));
    const modules = owner === undefined ? "" : Buffer.from(read(`${here}/.gitmodules`) ?? "", "latin1").toString();
    const submodules = [...modules.matchAll(/^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s])/gim)].map(
      ([, one = ""]) => one,
    );
    const below = unique([...submodules, ...(depth < DEEPEST && queue.length < MOST_LOOKS ? list(here) : [])]).filter(
      (name) => !/(^|\/)(\.{0,2}|\.git|node_modules)(\/|$)/.test(name),
    );
    const room = Math.max(0, MOST_LOOKS - queue.length) + Math.min(submodules.length, 2 * MOST_LOOKS - queue.length);
    queue.push(...below.slice(0, Math.max(0, room)).map((name) => ({ path: `${path}/${name}`, depth: depth + 1 })));
  }
  return unique(found).sort();
}
