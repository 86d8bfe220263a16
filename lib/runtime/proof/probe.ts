import { closeSync, constants, openSync, rmdirSync } from "node:fs";
import type { Actor } from "../../targets/host/proof/expectations";
import type { Probe } from "../../targets/host/state/probe";
import { codeOf, HANDLE, O_TMPFILE } from "../system/descriptors";

const { O_RDONLY, O_WRONLY, O_APPEND, O_NOATIME, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const QUIET = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

/** Errors that the kernel only gives once it has allowed the access. */
const PAST_THE_CHECK = ["ENOTSUP", "ENOSPC", "EDQUOT", "ETXTBSY", "EAGAIN"];
const REFUSALS = ["EACCES", "EPERM", "EROFS"];

export type Outcome = "allowed" | "denied" | "missing";

/** Takes the actor's groups and effective ids, or root's. The real uid stays root's, so that no actor can signal us. */
export function become(
  { uid, gid, groups }: Pick<Actor, "uid" | "gid" | "groups"> = { uid: 0, gid: 0, groups: [] },
): void {
  const { setgroups, setegid, seteuid } = process as Required<NodeJS.Process>;
  seteuid(0);
  setgroups([...groups]);
  setegid(gid);
  seteuid(uid);
}

export function asEach<T>(actors: readonly Actor[], work: (actor: Actor) => T): T[] {
  try {
    return actors.map((actor) => (become(actor), work(actor)));
  } finally {
    become();
  }
}

function inside(folder: string | Buffer): string | Buffer {
  return typeof folder === "string" ? `${folder}/.` : Buffer.concat([folder, Buffer.from("/.")]);
}

/** Really tries the access, in a way that changes nothing when it is allowed. */
export function tryAccess({ path, folder, access }: Probe): Outcome {
  try {
    if (access === "replace") rmdirSync(path);
    else if (access === "enter") closeSync(openSync(inside(path), HANDLE));
    else if (access === "append") closeSync(openSync(path, O_WRONLY | O_APPEND | QUIET));
    else if (access === "write") closeSync(openSync(path, O_WRONLY | QUIET | (folder ? O_TMPFILE : 0), 0o600));
    // Only a file's owner may ask for O_NOATIME.
    else closeSync(openSync(path, O_RDONLY | QUIET | (access === "own" ? O_NOATIME : 0)));
    return "allowed";
  } catch (error) {
    const code = codeOf(error) ?? "";
    // rmdir checks the right to remove a name before it notices that this one is a file.
    if (PAST_THE_CHECK.includes(code) || (access === "replace" && code === "ENOTDIR")) return "allowed";
    if (REFUSALS.includes(code)) return "denied";
    if (["ENOENT", "ENOTDIR", "ELOOP", "EISDIR", "ENXIO", "ENAMETOOLONG"].includes(code)) return "missing";
    throw error;
  }
}
