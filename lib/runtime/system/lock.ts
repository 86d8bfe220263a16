import { mkdirSync, openSync } from "node:fs";
import { refuse } from "../../model/faults";
import { unlessMissing } from "./descriptors";
import { attempt } from "./programs";

/** In a folder that is root's alone, since whoever can open a lock can hold it. */
const FOLDER = "/run/horizon_aios";
const WAIT_SECONDS = 900;

/** Holds the host's lock until this process ends, however it ends. A reader makes no lock file. */
export function lockHost(purpose: "change" | "read"): void {
  if (purpose === "change") mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
  const lock = unlessMissing(() => openSync(`${FOLDER}/lock`, purpose === "change" ? "a" : "r", 0o600));
  if (lock === undefined) return;
  const mode = purpose === "change" ? "--exclusive" : "--shared";
  const { status, stderr } = attempt(["flock", mode, "--wait", `${WAIT_SECONDS}`, "3"], { descriptors: [lock] });
  if (status === 0) return;
  refuse({
    construct: "Host",
    field: "lock",
    problem: stderr || `another run has held ${FOLDER}/lock for ${WAIT_SECONDS} seconds`,
    fix: "wait for that run, or end it; the next apply finishes its work",
  });
}
