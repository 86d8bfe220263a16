export interface RunProps<Flag> {
  /**
   * End each apply with the proof, and fail on a violation.
   * @default true
   */
  readonly verify?: Flag;
  /**
   * Replace another install or stack that owns the host.
   * @default false
   */
  readonly takeOver?: Flag;
}

/** The host script's flags. */
export function flagsOf(stack: string, { takeOver, verify }: RunProps<boolean>): string[] {
  return [`--stack=${stack}`, ...(takeOver ? ["--take-over"] : []), ...(verify === false ? ["--no-verify"] : [])];
}
