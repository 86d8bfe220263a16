import { ancestorsOf } from "../../../model/paths";
import type { DesiredHost } from "../desired/types";

/** Maps a path to where it is before the run, which differs inside a workspace that is about to move. */
export function locator({ brains }: DesiredHost): (path: string) => string {
  const moves = new Map(brains.flatMap(({ workspace, movesFrom }) => (movesFrom ? [[workspace, movesFrom]] : [])));
  return (path) => {
    const workspace = moves.size === 0 ? undefined : [...ancestorsOf(path), path].find((folder) => moves.has(folder));
    return workspace === undefined ? path : `${moves.get(workspace)}${path.slice(workspace.length)}`;
  };
}
