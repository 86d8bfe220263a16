import { createHash } from "node:crypto";

/** Above the range that SSSD maps directory accounts into. */
const FIRST_UID = 2_000_200_000;
export const LAST_UID = 2_147_000_000;

/** Fixed, so that the ACLs on a disk keep their meaning under a new VM. */
export const BRAINS_GID = 2_147_000_001;
export const HUMANS_GID = 2_147_000_002;
/** The user and group of the admin pod, where that may not be root. */
export const ADMIN_ID = 2_147_000_003;
/** The accounts of the egress proxy and of the API gateway. */
export const PROXY_ID = 2_147_000_004;
export const GATEWAY_ID = 2_147_000_005;

/** Frozen: files on users' disks are owned by these numbers. */
export function uidOf(name: string): number {
  const hash = createHash("sha256").update(`horizon-aios:${name}`).digest().readUIntBE(0, 6);
  return FIRST_UID + (hash % (LAST_UID - FIRST_UID + 1));
}

export function uidOfBrain({ name, uid }: { readonly name: string; readonly uid?: number }): number {
  return uid ?? uidOf(name);
}
