import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { quoted } from "../../model/faults";
import { CRON_SPOOLS, LINGER } from "../../targets/host/host-paths";
import type { Owner } from "../../targets/host/state/permissions";
import { asAccount, attempt, run, sleep } from "../system/programs";
import { runsSystemd, showUnits } from "../system/units";

const GRACE = 3_000;
const PATIENCE = 30_000;

function hasProcesses(uid: number): boolean {
  return readdirSync("/proc").some((pid) => {
    if (!/^\d+$/.test(pid)) return false;
    try {
      const status = readFileSync(`/proc/${pid}/status`, "latin1");
      const dead = /^State:\tZ/m.test(status) && /^Threads:\t1$/m.test(status);
      return !dead && /^Uid:(.*)$/m.exec(status)?.[1]?.split("\t").includes(`${uid}`);
    } catch {
      return false;
    }
  });
}

/** Somebody's unit that runs as the brain would only start it again. */
function stopOwnUnits(name: string, { uid }: Owner): void {
  if (!runsSystemd()) return;
  const theirs = showUnits(["*.service"], ["Id", "User"]).filter(({ User }) => User === name || User === `${uid}`);
  if (theirs.length > 0) run(["systemctl", "stop", "--", ...theirs.flatMap(({ Id }) => Id ?? [])]);
}

export function stopBrain(name: string, owner: Owner): void {
  if (owner.uid < 1000) throw new Error(`uid ${owner.uid} is no brain's`);
  if (existsSync(`${LINGER}/${name}`)) run(["loginctl", "disable-linger", name]);
  if (existsSync(`/run/systemd/users/${owner.uid}`)) attempt(["loginctl", "terminate-user", `${owner.uid}`]);

  stopOwnUnits(name, owner);

  const started = Date.now();
  let last = "";
  while (hasProcesses(owner.uid)) {
    const waited = Date.now() - started;
    if (waited > PATIENCE) throw new Error(`the processes of ${name} do not end`);
    // As the brain, -1 reaches all of its processes at once, so that forking is no escape.
    const signal = waited < GRACE ? "TERM" : "KILL";
    if (signal === "KILL" || signal !== last)
      attempt(asAccount(owner, ["sh", "-c", `kill -${signal} -1`], "clear"), { timeout: GRACE });
    last = signal;
    sleep(20);
  }
}

export function moveCrontab(name: string, to: { name: string } | { path: string }): void {
  for (const spool of CRON_SPOOLS.filter((one) => name !== "crontabs" && existsSync(`${one}/${name}`))) {
    const target = "name" in to ? `${spool}/${to.name}` : to.path;
    mkdirSync(posix.dirname(target), { recursive: true, mode: 0o700 });
    run(["mv", "--no-target-directory", "--backup=numbered", "--", `${spool}/${name}`, target]);
  }
}

/** As the brain, so that a link in its old home gains it nothing. Returns a notice for what it could not read. */
export function copyHome(from: string, to: string, owner: Owner): string[] {
  const { status, stderr } = attempt(
    asAccount(owner, ["cp", "--archive", "--force", "--no-target-directory", "--", from, to]),
  );
  if (stderr.includes("No space left")) throw new Error(stderr);
  return status === 0 ? [] : [`Some of ${quoted(from)} was not copied, and stays there: ${stderr.split("\n")[0]}`];
}
