import { readFileSync, writeFileSync } from "node:fs";
import { layoutOf, logFolder } from "../../posture/layout";
import { unlessMissing } from "../system/descriptors";

/* systemd forgets an idle unit, and its last result with it. */

function pathOf(root: string, brain: string, job: string): string {
  return `${logFolder(layoutOf(root).logs, "state")}/${brain}-${job}.last`;
}

export function noteLastRun(root: string, brain: string, job: string, result: string): void {
  writeFileSync(pathOf(root, brain, job), `${new Date().toISOString()} ${result}`);
}

export function lastRun(
  root: string,
  brain: string,
  job: string,
): { lastEnded: string | null; lastResult: string | null } {
  const [ended, result] = unlessMissing(() => readFileSync(pathOf(root, brain, job), "utf8"))?.split(" ") ?? [];
  return { lastEnded: ended || null, lastResult: result ?? null };
}
