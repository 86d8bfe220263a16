import { mkdtempSync, rmSync } from "node:fs";

/** A folder that is this account's alone, and goes when the process ends. Keys belong in `/run`, which is not on disk. */
export function scratchFolder(parent: "/run" | "/var/tmp"): string {
  const folder = mkdtempSync(`${parent}/horizon_aios_`);
  process.setMaxListeners(0).once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
