export const LABELS = {
  install: "horizon.aios/install",
  brain: "horizon.aios/brain",
  /** On a companion, the brain that it serves. */
  companion: "horizon.aios/companion",
  /** In Docker, on a brain that has no way out but its companion. */
  egress: "horizon.aios/egress",
  layout: "horizon.aios/layout",
  job: "horizon.aios/job",
  /** Docker's counterpart of a namespace. */
  deployment: "horizon.aios/deployment",
  /** Changes with the files that a container has mounted, so that it is replaced. */
  content: "horizon.aios/content",
  /** The same for its secrets. */
  secrets: "horizon.aios/secrets",
} as const;

/** A label's value must end in a letter or digit. No brain's name has a dash, so these stay distinct. */
export function labelValueOf(name: string): string {
  return name.replace(/[_.-]$/, "$&-0").replace(/^(.{62}).+(.)$/, "$1$2");
}

export function brainOfLabel(value: string): string {
  return value.replace(/-0$/, "");
}
