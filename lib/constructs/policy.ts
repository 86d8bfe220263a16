import type { Construct } from "constructs";
import type { DOMAINS, TARGET_CLASSES, VERDICTS } from "../model/policy-schema";
import { Declared, inside } from "./declared";

export type Domain = (typeof DOMAINS)[number];
export type TargetClass = (typeof TARGET_CLASSES)[number];

/** What enforces a policy. `check` holds it against the declaration, and `verify` against the host. */
export type GateProps =
  | "no-write-grant"
  | "no-secrets"
  | {
      /** Entries as in `egress`. They must cover its API grants too. */
      readonly reachesOnly: readonly string[];
    }
  | {
      /** Stores of the graph, or paths as a grant takes them. */
      readonly cannotReach: readonly string[];
    }
  | {
      /** For the tools of the graph that meet all of the rest. */
      readonly verdict: (typeof VERDICTS)[number];
      readonly tools?: readonly string[];
      readonly targetClass?: TargetClass;
      readonly domain?: Domain;
    };

export interface PolicyProps {
  /** It goes among the hard rules of each brain. */
  readonly statement: string;
  /** What enforces it. Give this, `upgradePath`, or both. */
  readonly gate?: GateProps;
  /** How it will get a gate, or a better one. With this, it is listed as debt. */
  readonly upgradePath?: string;
  /**
   * The names of the brains that it binds.
   * @default the brain that it is declared in, or else all
   */
  readonly brains?: readonly string[];
}

/** A rule that names what enforces it. */
export class Policy extends Declared<PolicyProps> {
  constructor(scope: Construct, id: string, props: PolicyProps) {
    super("Policy", inside("HorizonInstall", scope, "Policy", id), id, props);
  }
}
