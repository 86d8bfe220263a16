import type { Rights } from "../model/posture-schema";

export const READ = 4;
export const WRITE = 2;
export const EXECUTE = 1;
export const ALL = READ | WRITE | EXECUTE;

export const RIGHTS = {
  full: ALL,
  "read-write": ALL,
  "read-exec": READ | EXECUTE,
  "no-write": READ | EXECUTE,
  "read-only": READ,
  "create-traverse": WRITE | EXECUTE,
  traverse: EXECUTE,
  "traverse-only": EXECUTE,
  none: 0,
  deny: 0,
} as const satisfies Record<Rights, number>;

export const GRANT_RIGHTS = { read: READ | EXECUTE, write: ALL } as const;
