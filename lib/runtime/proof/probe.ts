import { closeSync, constants, openSync, rmdirSync } from "node:fs";
import type { Actor, Probe } from "../../targets/host/proof/expectations";
import { codeOf, HANDLE, O_TMPFILE } from "../system/descriptors";

const { O_RDONLY, O_WRONLY, O_NOATIME, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const QUIET = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

/** Errors that the kernel only gives once it has allowed the access. */
const PAST_THE_CHECK = ["ENOTSUP", "ENOSPC", "EDQUOT", "ETXTBSY", "EAGAIN"];
const REFUSALS = ["EACCES", "EPERM", "EROFS"];

export type Outcome = "allowed" | "denied" | "missing";

/** Runs `work` with each actor's groups and effective ids. The real uid stays root's, so that no actor can signal us. */
export function asEach<T>(actors: readonly Actor[], work: (actor: Actor) => T): T[] {
  const { setgroups, setegid, seteuid } = process as Required<NodeJS.Process>;
  try {
    return actors.map((actor) => {
      seteuid(0);
      setgroups([...actor.groups]);
      setegid(actor.gid);
      seteuid(actor.uid);
      return work(actor);
    });
  } finally {
    seteuid(0);
    setegid(0);
    setgroups([]);
  }
}

/** Really tries the access, in a way that changes nothing when it is allowed. */
export function tryAccess({ path, folder, access }: Probe): Outcome {
  try {
    if (access === "replace") rmdirSync(path);
    else if (access === "enter") closeSync(openSync(Buffer.concat([Buffer.from(path), Buffer.from("/.")]), HANDLE));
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
