import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { climbs } from "../model/paths";
import type { Artifact } from "../targets/artifact";

/** Lists what we wrote, under a name that neither kubectl nor Docker reads. */
const INDEX = ".horizon-iac-files";

/** Writes the files and removes those of an earlier run, where a stale one would keep a removed brain alive. */
export function writeArtifacts(folder: string, artifacts: readonly Artifact[]): string[] {
  const index = join(folder, INDEX);
  const names = new Set(artifacts.map(({ name }) => name));
  const earlier = existsSync(index) ? readFileSync(index, "utf8").split(/\r?\n/) : [];
  for (const name of earlier.filter((one) => one !== "" && !names.has(one) && !climbs(one))) {
    rmSync(join(folder, name), { force: true });
    const parent = join(folder, dirname(name));
    if (dirname(name) !== "." && existsSync(parent) && readdirSync(parent).length === 0) rmdirSync(parent);
  }
  mkdirSync(folder, { recursive: true });
  writeFileSync(index, [...names, ""].join("\n"));
  return artifacts.map(({ name, content, mode }) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    // A new inode leaves a running container with the file that it has mounted, until it is replaced.
    if (!existsSync(path) || readFileSync(path, "utf8") !== content) {
      rmSync(path, { force: true });
      writeFileSync(path, content);
    }
    chmodSync(path, mode);
    return path;
  });
}
