import { readFileSync, writeFileSync } from "node:fs";
import { unlessMissing } from "../system/descriptors";

/* systemd forgets an idle unit, and its last result with it. */

function pathOf(folder: string, brain: string, job: string): string {
  return `${folder}/${brain}-${job}.last`;
}

export function noteLastRun(folder: string, brain: string, job: string, result: string): void {
  writeFileSync(pathOf(folder, brain, job), `${new Date().toISOString()} ${result}`);
}

export function lastRun(
  folder: string,
  brain: string,
  job: string,
): { lastEnded: string | null; lastResult: string | null } {
  const [ended, result] = unlessMissing(() => readFileSync(pathOf(folder, brain, job), "utf8"))?.split(" ") ?? [];
  return { lastEnded: ended || null, lastResult: result ?? null };
}
