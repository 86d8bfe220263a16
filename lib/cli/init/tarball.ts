import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { refuse } from "../../model/faults";
import { PACKAGE, PACKAGE_ROOT } from "../own-package";

export const TARBALL = `${PACKAGE.name}-${PACKAGE.version}.tgz`;

/**
 * This very package, for a project that does not depend on it yet. A version range would fetch whatever a registry
 * holds under our name, and a link would look for the engine in the wrong `node_modules`.
 */
export function packOwnPackage(): Buffer {
  const folder = mkdtempSync(join(tmpdir(), "horizon-iac-"));
  try {
    // A copy with no scripts: npm 10 runs `prepare` even with --ignore-scripts, and that would delete dist.
    writeFileSync(join(folder, "package.json"), JSON.stringify({ ...PACKAGE, scripts: undefined }, null, 2));
    for (const top of new Set(PACKAGE.files.map((pattern) => pattern.replace(/\/.*/, "")))) {
      if (existsSync(join(PACKAGE_ROOT, top))) cpSync(join(PACKAGE_ROOT, top), join(folder, top), { recursive: true });
    }
    const flags = ["--offline", "--loglevel=error", "--no-update-notifier", "--no-dry-run", "--pack-destination=."];
    const { status, stderr, error } = spawnSync("npm", ["pack", ...flags], { cwd: folder, encoding: "utf8" });
    if (status !== 0) {
      refuse({
        construct: "Init",
        field: "dependencies",
        problem: `npm could not pack horizon-iac for the project (${error?.message ?? stderr.trim().split("\n")[0]})`,
        fix: "install horizon-iac in that folder first, from its tarball or git URL",
      });
    }
    return readFileSync(join(folder, TARBALL));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
