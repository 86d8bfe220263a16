import type { Construct } from "constructs";
import type { Param } from "../model/param";
import type { SecretUses } from "./brain-job";
import { Declared, inside } from "./declared";
import type { PersonaProps, TaskProps } from "./graph-props";
import type { Project } from "./project";
import { ProjectGrant, type ProjectGrantOptions } from "./project-grant";
import type { ScopeProps } from "./scope-props";
import type { ToolProps } from "./tool-props";

export interface BrainProps extends ScopeProps, ToolProps {
  /** What the brain is for. It becomes the brain's standing brief. */
  readonly role: string;
  /**
   * The program that runs the brain.
   * @default "claude-code"
   */
  readonly harness?: "claude-code" | "codex" | "ollama" | "openhands" | { readonly command: readonly string[] };
  /** Merged into the settings that we give that harness: Claude Code's settings.json, or Codex's config.toml. */
  readonly harnessSettings?: Readonly<Partial<Record<"claude-code" | "codex", Readonly<Record<string, unknown>>>>>;
  /** What the brain must always or never do. */
  readonly rules?: readonly string[];
  /** The name of one of the install's `templates`. */
  readonly template?: string;
  /**
   * The most tokens that its instructions may take.
   * @default the install's
   */
  readonly contextBudget?: number;
  /**
   * How the brain may run unattended. `none` refuses jobs, and the brain's own cron and lingering.
   * @default "none"
   */
  readonly automation?: "none" | "scheduled" | "daemon";
  /** Variables of the brain's environment. */
  readonly env?: Readonly<Record<string, string | Param>>;
  /** Secrets for all of the brain's jobs and interactive runs. */
  readonly secrets?: SecretUses;
  /**
   * All that the brain may reach: host names (`*.example.com:8443`), addresses and ranges (`10.0.0.0/8:5432`), and the
   * presets `github`, `npm`, `pypi`, `anthropic` and `openai`. An empty list leaves it only its API grants.
   * @default whatever the OS allows
   */
  readonly egress?: readonly (string | Param)[];
  /**
   * Whether it reads text that a stranger can write. With private data and open egress, that is a warning.
   * @default guessed from its services, remote MCP servers and cloned projects
   */
  readonly untrustedInput?: boolean;
  /**
   * The nodes of the install's `graph` that it may use.
   * @default none of them
   */
  readonly persona?: PersonaProps;
  /** By name, work that a human owns. */
  readonly tasks?: Readonly<Record<string, TaskProps>>;
  /**
   * Leave its crontab, its lingering and its own units alone. Otherwise they are drift.
   * @default false
   */
  readonly ownSchedules?: boolean;
  /** Accounts, and groups as `group:NAME`, that may run its jobs, read its logs and open its shell without root. */
  readonly operators?: readonly string[];
  /**
   * Public keys that may log in as the brain.
   * @default none, and sshd refuses the account
   */
  readonly sshKeys?: readonly string[];
  /**
   * Needed for a renamed or an adopted brain.
   * @default a fixed hash of the name
   */
  readonly uid?: number;
  /**
   * Refuse any run that would retire this brain, until an apply has set this to false.
   * @default false
   */
  readonly protect?: boolean;
  /** The brain's former name. Its account and work move to the new one. Needs `uid`. */
  readonly renamedFrom?: string;
  /**
   * The account comes from a directory (SSSD or LDAP): we manage its access and never the account.
   * `groups` lists the groups that it is expected to be in.
   * @default a local account, which we create
   */
  readonly directoryAccount?: { readonly groups?: readonly string[] };
  /**
   * In a fleet, the brain runs on each host that has one of these labels.
   * @default every host
   */
  readonly hostLabels?: readonly string[];
}

/** An agent with an OS account and a workspace of its own. The id is the account's name. */
export class Brain extends Declared<BrainProps> {
  constructor(scope: Construct, id: string, props: BrainProps) {
    super("Brain", inside("HorizonInstall", scope, "Brain", id), id, props);
  }

  /** Lets the brain read a project: a `Project`, a folder under `projects/`, or an absolute path. */
  grantRead(project: string | Project, reason: string | ProjectGrantOptions): ProjectGrant {
    return this.grant("read", project, reason);
  }

  /** Lets the brain read and change a project: a `Project`, a folder under `projects/`, or an absolute path. */
  grantWrite(project: string | Project, reason: string | ProjectGrantOptions): ProjectGrant {
    return this.grant("write", project, reason);
  }

  private grant(
    access: "read" | "write",
    project: string | Project,
    reason: string | ProjectGrantOptions,
  ): ProjectGrant {
    const id = typeof project === "string" ? project : project.declaredId;
    return new ProjectGrant(this, id, { ...(typeof reason === "string" ? { reason } : reason), access });
  }
}
