import { constants } from "node:os";
import { getSystemErrorName } from "node:util";
import type { FaultCode } from "../../core/faults";

/** For a system call, or for a program that we ran. libuv has no name for EDQUOT, so that comes as a number. */
export function isDiskFull(error: unknown): boolean {
  const { code, errno } = Object(error) as NodeJS.ErrnoException;
  return code === "ENOSPC" || code === "EDQUOT" || errno === -constants.errno.EDQUOT;
}

/** The fault code for an error of the system, and what the user must do about it. */
export function classify(error: unknown, remedy: string = "remove the cause"): [code: FaultCode, remedy: string] {
  return isDiskFull(error) ? ["disk-full", "free some space"] : ["failed", remedy];
}

/** Paths in /proc that stand for our descriptors mean nothing to the user. */
export function stripDescriptorPaths(message: string): string {
  return message
    .replace(/\/proc\/self\/fd\/\d+\/|( ['"])\/proc\/self\/fd\/\d+['"]/g, "")
    .replace(/\/proc\/self\/fd\S*/g, "a file");
}

export function plainMessage(error: unknown): string {
  if (isDiskFull(error)) return "the disk is full, or an ACL has no room left";
  return stripDescriptorPaths(error instanceof Error ? error.message : String(error));
}

/** False if the disk had no room for `work`. */
export function fits(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}

/** libuv has no name for some, such as EDQUOT. */
export function errnoName(errno: number): string {
  return Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? getSystemErrorName(-errno);
}
