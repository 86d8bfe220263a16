import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";

export const STAGED_PREFIX = ".horizon_aios_staged-";

/** For a file that will be renamed into place. Random, so that nobody who can write the folder can take the name first. */
export function stagedName(): string {
  return STAGED_PREFIX + randomUUID().replaceAll("-", "").slice(-15);
}

export function isStaged(path: string): boolean {
  return /\/\.horizon_aios_staged-\w+(\/|$)/.test(path);
}

/** For a file that we move out of the way. No program loads a file with this extension. */
export function keptName(path: string): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  return `${path}.horizon_aios_kept-${time}-${randomBytes(3).toString("hex")}`;
}

export function originalName(path: string): string {
  return path.replace(/\.horizon_aios_kept-[\w-]+/, "");
}

/** A folder that is this account's alone, and goes when the process ends. Keys belong in `/run`, which is not on disk. */
export function scratchFolder(parent: "/run" | "/var/tmp"): string {
  const folder = mkdtempSync(`${parent}/horizon_aios_`);
  process.setMaxListeners(0).once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
