/** One construct as it was written. */
export interface Entry {
  readonly id: string;
  readonly props: unknown;
}

export interface BrainEntry extends Entry {
  readonly grants: readonly Entry[];
  readonly jobs: readonly Entry[];
  readonly tasks: readonly Entry[];
  readonly apis: readonly Entry[];
  readonly pods: readonly Entry[];
}

export interface Declaration extends Entry {
  readonly brains: readonly BrainEntry[];
  readonly projects: readonly Entry[];
  readonly monitors: readonly Entry[];
}
