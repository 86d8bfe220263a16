import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { label, refuseAny } from "../model/faults";
import { climbs } from "../model/paths";
import { BRAND } from "../posture/layout";
import type { Artifact } from "../targets/artifact";

/** Lists what we wrote, under a name that neither kubectl nor Docker reads. */
const INDEX = ".horizon-iac-files";

/** Writes the files and removes those of an earlier run, where a stale one would keep a removed brain alive. */
export function writeArtifacts(folder: string, artifacts: readonly Artifact[]): string[] {
  const index = join(folder, INDEX);
  const names = new Set(artifacts.filter(({ lasting }) => !lasting).map(({ name }) => name));
  const earlier = existsSync(index) ? readFileSync(index, "utf8").split(/\r?\n/) : [];
  const isUsersOwn = (path: string): boolean =>
    existsSync(path) && (!statSync(path).isFile() || !readFileSync(path, "utf8").includes(BRAND));
  refuseAny(
    [...names]
      .filter((name) => dirname(name) === "." && isUsersOwn(join(folder, name)))
      .map((name) => ({
        construct: label("File", join(folder, name)),
        field: "--out",
        problem: "is not ours, and would be overwritten",
        fix: "name another folder",
      })),
  );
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
    writeFileSync(path, content, { mode });
    chmodSync(path, mode);
    return path;
  });
}
