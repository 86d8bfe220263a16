import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly session: number;
}

function living(): Process[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      const stat = /^\d+$/.test(name) ? readFileSync(`/proc/${name}/stat`, "latin1") : "";
      const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return !stat || state === "Z" ? [] : [{ pid: Number(name), parent: Number(parent), session: Number(session) }];
    } catch {
      return [];
    }
  });
}

function signal(processes: readonly Process[], name: NodeJS.Signals): void {
  for (const { pid } of processes) {
    try {
      process.kill(pid, name);
    } catch {
      // It has just ended.
    }
  }
}

/** Adds to `sessions` those that their members have begun, and returns all members. */
function membersOf(sessions: Set<number>): Process[] {
  const all = living();
  for (;;) {
    const members = all.filter(({ session }) => sessions.has(session));
    const parents = new Set(members.map(({ pid }) => pid));
    const offspring = all.filter(({ parent, session }) => parents.has(parent) && !sessions.has(session));
    if (offspring.length === 0) return members;
    for (const { session } of offspring) sessions.add(session);
  }
}

/** Ends a session and all that descends from it. A container has no cgroup to give each run. */
export async function endSession(leader: number, graceSeconds: number): Promise<void> {
  const sessions = new Set([leader]);
  const deadline = Date.now() + graceSeconds * 1000;
  for (let first = true, members; (members = membersOf(sessions)).length > 0; first = false) {
    const late = Date.now() >= deadline;
    if (first || late) signal(members, late ? "SIGKILL" : "SIGTERM");
    await setTimeout(50);
  }
}

function carries(pid: number, variable: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes(variable);
  } catch {
    return false;
  }
}

/** Kills what started with `NAME=VALUE` in its environment, which an orphan keeps when nothing else ties it to its run. */
export async function killCarriers(variable: string): Promise<void> {
  for (let found; (found = living().filter(({ pid }) => carries(pid, variable))).length > 0; await setTimeout(50))
    signal(found, "SIGKILL");
}
