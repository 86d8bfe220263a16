import type { Construct } from "constructs";
import { label, refuse } from "../model/faults";
import type { Invariant } from "../policy/invariant";
import type { Rights } from "../model/posture-schema";
import type { PodProps } from "./brain-pod";
import { Declared } from "./declared";
import type { GraphBindingProps, GraphProps, LoadLineProps } from "./graph-props";
import type { Prose, ScopeProps } from "./scope-props";

export interface HorizonInstallProps extends ScopeProps {
  /**
   * The install's folder on the target.
   * @default "/opt/aios"
   */
  readonly root?: string;
  /**
   * Existing accounts to enroll as operators.
   * @default none, which is the server profile
   */
  readonly humans?: readonly string[];
  /** Instructions that several brains share, by name. `[BRAIN_NAME]` in one stands for the brain. */
  readonly templates?: Readonly<Record<string, Prose>>;
  /** What the system is, as nodes that personas and policies name. */
  readonly graph?: GraphProps;
  /** Where each node of `graph` is. */
  readonly graphBinding?: GraphBindingProps;
  /** Your organisation's own rules about a declaration. */
  readonly invariants?: readonly Invariant[];
  /** The line that each brain must quote, to show that it read its instructions. */
  readonly loadLine?: LoadLineProps;
  /** Flags of your own for teams, with their meanings. */
  readonly teamFlags?: Readonly<Record<string, string>>;
  /**
   * The exact versions to install.
   * @default none; a brain uses what is on PATH
   */
  readonly harnesses?: Readonly<Partial<Record<"claude-code" | "codex" | "ollama" | "openhands", string>>>;
  /**
   * The most tokens that a brain's instructions may take. Past it, the declaration is refused.
   * @default no limit
   */
  readonly contextBudget?: number;
  /**
   * At login, link the install's rules and skills into each enrolled human's Claude Code and Codex.
   * @default true
   */
  readonly wireHumans?: boolean;
  /**
   * An organisation's fork of Horizon AIOS, as the base layer.
   * @default our own short base layer
   */
  readonly source?: SourceProps;
  /**
   * When false, a brain owns its folder, as the tools of Horizon AIOS expect. It can then open that folder to a peer.
   * @default true
   */
  readonly sealedWorkspaces?: boolean;
  /**
   * Take over an install that the scripts of Horizon AIOS made. `horizon-iac adopt` prints its declaration.
   * @default false
   */
  readonly adopt?: boolean;
  /**
   * Directory groups to use in place of the local `brains` and `horizon_humans`. Their members are never changed.
   * @default local groups
   */
  readonly directoryGroups?: { readonly brains?: string; readonly humans?: string };
  /** Guards on removing brains, and what becomes of their work. */
  readonly retirement?: RetirementProps;
  /**
   * A nightly check on the host itself.
   * @default none
   */
  readonly driftCheck?: DriftCheckProps;
  /**
   * Changes to the access rules.
   * @default the standard rules
   */
  readonly posture?: PostureProps;
  /** On Kubernetes: the pod of the monitor, or in the `shared` layout of the whole install. */
  readonly adminPod?: PodProps;
}

export interface SourceProps {
  /** The repository's URL. */
  readonly git: string;
  /** A branch, a tag or a full commit id. */
  readonly ref: string;
  /** The name of a secret that holds an SSH private key. */
  readonly deployKey?: string;
  /**
   * The git server's SSH host key.
   * @default the one in root's known_hosts on the target
   */
  readonly hostKey?: string;
  /**
   * Replace files of the fork that were edited on the host, keeping a copy, where an apply would otherwise stop.
   * @default false
   */
  readonly overwriteLocalEdits?: boolean;
}

export interface RetirementProps {
  /**
   * The most brains that one run may retire.
   * @default no limit, as a retired brain's work is kept
   */
  readonly limit?: number;
  /** Removed brains whose archived work is deleted for good. Nothing else deletes a brain's files. */
  readonly deleteWorkOf?: readonly string[];
}

export interface DriftCheckProps {
  /** Whether drift is only logged, or also put right. */
  readonly action: "report" | "repair";
  /**
   * In the host's time zone.
   * @default "03:00"
   */
  readonly at?: string;
}

export interface PostureProps {
  /** Each changes the rule of its name, or adds one. */
  readonly rules?: readonly PostureRuleProps[];
  /** The names of rules that may break an invariant, here or in the host's override file. */
  readonly acknowledge?: readonly string[];
}

/** Changes the given fields of the rule with this name. A new name needs `path`, `principal` and `rights`. */
export interface PostureRuleProps {
  /** The name of a standard rule, or a new one. */
  readonly name: string;
  /** Absolute, relative to the root, or starting with `$HORIZON_ROOT` or `$HORIZON_SYSTEM`. */
  readonly path?: string | readonly string[];
  /** A group's name, or `user:NAME`. */
  readonly principal?: string;
  /** What the principal may do there. */
  readonly rights?: Rights;
  /** Also cover all that is below the path, now and later. */
  readonly recursive?: boolean;
  /** Also cover what is made below the path later. */
  readonly default?: boolean;
  /** Let only an entry's owner remove or rename it. */
  readonly sticky?: boolean;
  /** Give new entries the folder's group. */
  readonly setgid?: boolean;
  /** Make the principal the folder's owning group. */
  readonly ownsGroup?: boolean;
  /** Keep each entry of the folder private to its owner. */
  readonly isolateChildren?: boolean;
  /** Drop the rule. */
  readonly disabled?: boolean;
}

/** One install of Horizon AIOS. Brains and projects are declared inside it. */
export class HorizonInstall extends Declared<HorizonInstallProps> {
  /** Where the relative paths of `source` and `file` start. The CLI runs a declaration in its own folder. */
  folder: string = process.cwd();
  /** Those of the props, and those added since. */
  readonly invariants: Invariant[] = [];

  constructor(id: string, props?: HorizonInstallProps);
  constructor(scope: Construct, id: string, props?: HorizonInstallProps);
  constructor(first: Construct | string, second?: string | HorizonInstallProps, third?: HorizonInstallProps) {
    const [scope, id, props] =
      typeof first === "string"
        ? [undefined, first, second as HorizonInstallProps | undefined]
        : [first, second as string, third];
    super("HorizonInstall", scope, id, props ?? {});
    for (const invariant of [props?.invariants ?? []].flat()) this.addInvariant(invariant);
  }

  /** As the prop `invariants`, for an install that was read from YAML. */
  addInvariant(invariant: Invariant): void {
    const { id, reason, fix, check } = (invariant ?? {}) as Partial<Invariant>;
    const stop = (problem: string, fix: string): never =>
      refuse({ construct: label("HorizonInstall", this.declaredId), field: "invariants", problem, fix });
    if (typeof check !== "function" || [id, reason, fix].some((text) => typeof text !== "string" || text === ""))
      stop("one is incomplete", "give each an id, a reason, a fix and a function check");
    if (this.node.locked) stop("one came after a binding had taken the install", "add it before any binding");
    this.invariants.push(invariant);
  }
}
