import { spawnSync } from "node:child_process";

const commits = new Map<string, string | undefined>();

/** The last commit that touched a folder, so that changes elsewhere in a repository deploy nothing. */
export function commitOf(folder: string): string | undefined {
  if (!commits.has(folder)) {
    const { stdout } = spawnSync("git", ["log", "-1", "--no-show-signature", "--format=%H", "--", "."], {
      cwd: folder,
      encoding: "utf8",
    });
    commits.set(folder, /^[0-9a-f]{12}/.exec(stdout ?? "")?.[0]);
  }
  return commits.get(folder);
}
