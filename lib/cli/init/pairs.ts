import { refuse } from "../../model/faults";

export const TARGETS = ["host", "docker", "kubernetes", "aws", "azure", "gcp", "fleet"] as const;
export type Target = (typeof TARGETS)[number];

const OF_TERRAFORM = ["host", "docker", "kubernetes", "aws", "fleet"] as const;

/** The targets that each engine has a project for. */
export const PAIRS = {
  pulumi: TARGETS,
  cdktf: OF_TERRAFORM,
  cdktn: OF_TERRAFORM,
  none: ["host", "docker", "kubernetes"],
} as const;
export type Engine = keyof typeof PAIRS;

export interface Pair {
  readonly engine: Engine;
  readonly target: Target;
}

export function requirePair({ engine, target }: Pair): void {
  const engines = Object.entries<readonly Target[]>(PAIRS).flatMap(([name, all]) => (all.includes(target) ? name : []));
  if (engines.includes(engine)) return;
  refuse({
    construct: "Init",
    field: "--target",
    problem: `the engine ${engine} has no project for ${target}`,
    fix: `give --target ${PAIRS[engine].join("|")}, or --engine ${engines.join("|")}`,
  });
}
