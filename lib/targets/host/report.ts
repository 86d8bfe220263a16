import type { Fault } from "../../model/faults";

export const EXIT = { clean: 0, error: 1, pending: 2 } as const;

export interface Change {
  /** The construct behind it. */
  readonly about: string;
  readonly action: string;
  readonly summary: string;
}

export interface Finding {
  readonly who: string;
  readonly path: string;
  readonly access: string;
  readonly expected: string;
  readonly seen: string;
  /** The construct or rule behind the expectation. */
  readonly declaration: string;
}

export interface Proof {
  /** For each account, how many accesses were tried that must work, and that must not. */
  readonly accounts: readonly { name: string; kind: string; allowed: number; denied: number; violations: number }[];
  readonly violations: number;
  /** The first of the violations. */
  readonly findings: readonly Finding[];
}

export interface BrainOutput {
  readonly user: string;
  readonly uid: number;
  readonly workspace: string;
}

/** What the host script prints with `--json`. */
export interface Report {
  readonly version: 1;
  readonly command: string;
  readonly status: (typeof EXIT)[keyof typeof EXIT];
  /** Pending for `plan`, made for `apply` and `destroy`. */
  readonly changes: readonly Change[];
  readonly notices: readonly string[];
  /** What stopped the run, or would stop an apply. */
  readonly faults: readonly Fault[];
  /** The monitor marks the changes of this run with it. */
  readonly runId?: string;
  readonly proof?: Proof;
  readonly brains?: Readonly<Record<string, BrainOutput>>;
  /** Of `plan`: as in the ledger. */
  readonly answeredDrift?: string;
  /** The declaration that `adopt` found. */
  readonly declaration?: string;
}

export function reportOf(command: string, parts: Partial<Report>): Report {
  return { version: 1, command, status: EXIT.clean, changes: [], notices: [], faults: [], ...parts };
}
