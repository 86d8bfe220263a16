import { fstatSync } from "node:fs";
import { ALL } from "../../../features/access/rules";
import { rightsUnder, type Who } from "../../../targets/access/permissions";
import type { DesiredHost, HostBrain, Region } from "../../../targets/host/desired/types";
import type { AclPatch } from "../../../targets/host/state/acl-patch";
import { readInodes } from "../../linux/acls";
import { closing, openPath, unlessHidden } from "../../linux/descriptors";
import { fileKey, openFilesOf, processesOf, unlessGone } from "../../linux/processes";
import { sleep } from "../../linux/programs";
import type { Sweeper } from "../../linux/sweeps";
import type { Visit } from "../../linux/walk";

/* The kernel checks access only when a file is opened, so a revocation must also end whoever holds one. */

/** How long a process gets at each stage: to close the file itself, after SIGTERM, and after SIGKILL. */
const GRACE_MS = 1000;

/** By uid and `fileKey`, the rights that a brain has lost on a file which it held open. */
export type LostRights = Map<number, Map<string, number>>;

interface FileCheck {
  /** The numbers of the inodes that are held open. */
  readonly watched: readonly number[];
  readonly check: (file: Pick<Visit, "descriptor" | "inode">, patch: AclPatch | undefined) => void;
}

/** Notes in `lost` the files that `brains` hold open now, with rights that they no longer have. */
export function openFileCheck({ groups }: DesiredHost, brains: readonly HostBrain[], lost: LostRights): FileCheck {
  const byUid = new Map(brains.map((brain) => [brain.uid, brain]));
  const holders = new Map<string, Map<HostBrain, number>>();
  for (const { pid, uid } of processesOf(new Set(byUid.keys()))) {
    for (const [key, rights] of openFilesOf(pid)) {
      const [held, brain] = [holders.get(key) ?? new Map<HostBrain, number>(), byUid.get(uid) as HostBrain];
      holders.set(key, held.set(brain, rights | (held.get(brain) ?? 0)));
    }
  }
  const check: FileCheck["check"] = ({ descriptor, inode }, patch) => {
    if (holders.size === 0 || !patch) return;
    const identity = fstatSync(descriptor);
    for (const [{ uid, gid }, rights] of holders.get(fileKey(identity)) ?? []) {
      const who: Who = `u:${uid}`;
      const granted = !patch.revoked.has(who) || patch.tolerated.has(who) ? ALL : (patch.access.get(who) ?? 0);
      const gone = rights & ~granted & ~rightsUnder(inode, [who, `g:${gid}`, `g:${groups.brains.gid}`]);
      if (gone !== 0) lost.set(uid, (lost.get(uid) ?? new Map<string, number>()).set(fileKey(identity), gone));
    }
  };
  return { check, watched: [...holders.keys()].map((key) => Number(key.split(":")[1])) };
}

/** A grant may name a single file. */
export function inspectTop({ path, top }: Region, check: FileCheck["check"]): void {
  const inspect = (descriptor: number): void => {
    for (const inode of readInodes([descriptor])) if (inode.type === "file") check({ descriptor, inode }, top);
  };
  unlessHidden(() => closing(openPath(path), inspect));
}

export function endHolders({ brains, context }: DesiredHost, sweeper: Sweeper, lost: LostRights): void {
  const started = Date.now();
  const signalled = new Set<number>();
  for (; ; sleep(20)) {
    const holders = processesOf(new Set(lost.keys())).filter(({ pid, uid }) =>
      [...openFilesOf(pid)].some(([key, rights]) => rights & (lost.get(uid)?.get(key) ?? 0)),
    );
    if (holders.length === 0) return;
    const stage = Math.floor((Date.now() - started) / GRACE_MS);
    for (const { pid, uid } of stage > 0 ? holders : []) {
      const { name: who, about } = brains.find((brain) => brain.uid === uid) as HostBrain;
      if (stage > 5) sweeper.untried.set(who, { who, what: "open files", why: `its process ${pid} does not end` });
      else if (stage > 1 || !signalled.has(pid)) unlessGone(() => process.kill(pid, stage > 1 ? "SIGKILL" : "SIGTERM"));
      if (!signalled.has(pid))
        context.notices.push(`${about}: ended its process ${pid}, which kept a revoked file open.`);
      signalled.add(pid);
    }
    if (stage > 5) return;
  }
}
