import { READ } from "../../features/access/rules";
import type { Permissions } from "../../targets/access/permissions";
import { codeOf, readHandle } from "./descriptors";
import type { Visit } from "./walk";

/* An ACL entry shows in a file's group bits, and ssh, gpg and psql refuse a file that has any. */

export const KEY_FOLDER = /\/\.(ssh|gnupg)(\/|$)/;
const KEY_NAME = /\/(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.netrc|\.pgpass|\.my\.cnf|\.git-credentials)$/;
/** Above the size of a key with its certificates. */
const LARGEST_KEY = 32 * 1024;

export const isOwnerOnly = ({ access }: Permissions): boolean =>
  !(((access.mask ?? access.group) | access.other) & READ);

/** Of a file that only its owner can read. */
export function isKey({ rawPath, descriptor }: Visit): boolean {
  try {
    return (
      KEY_NAME.test(rawPath) ||
      /^-----BEGIN [A-Z ]*PRIVATE KEY/m.test(readHandle(descriptor, LARGEST_KEY)?.toString() ?? "")
    );
  } catch (error) {
    // Its owner holds a lease. Leaving the file closed is the safe answer.
    if (codeOf(error) === "EAGAIN") return true;
    throw error;
  }
}
