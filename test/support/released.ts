import { mkdtempSync } from "node:fs";
import { exec, must } from "./shell";

const RELEASED = "8e62278";

/** Builds the released version from git's history, with its own dependencies. The caller removes the folder. */
export async function buildReleased() {
  const cwd = mkdtempSync("/var/tmp/horizon-released-");
  await must(exec(["git", "archive", `--output=${cwd}/source.tar`, RELEASED]));
  await must(exec(["sh", "-ec", "tar -xf source.tar; npm ci --ignore-scripts; npm run build"], { cwd }));
  return cwd;
}
