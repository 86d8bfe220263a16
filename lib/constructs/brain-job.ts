import type { Construct } from "constructs";
import type { Param } from "../model/param";
import { Declared, inside } from "./declared";

/** By variable name: a secret's name, or `{ secret, as: "file" }` for a variable that holds the path of its file. */
export type SecretUses = Readonly<
  Record<string, string | { readonly secret: string; readonly as: "variable" | "file" }>
>;

/** Where a run's result goes, as JSON: posted to a URL, or to the standard input of a command that runs as the brain. */
export type Route =
  | "silent"
  | { readonly webhook: string | Param | { readonly secret: string } }
  | { readonly command: readonly string[] };

export interface BrainJobProps {
  /** For the brain's harness. Give this or `command`. */
  readonly prompt?: string;
  /** A program and its arguments. No shell reads them. */
  readonly command?: readonly string[];
  /** One route for every result, or one each for success and failure. */
  readonly notify: Route | { readonly success: Route; readonly failure: Route };
  /**
   * A cron expression of five fields.
   * @default on demand only
   */
  readonly schedule?: string;
  /**
   * The zone of the schedule, such as `Europe/Berlin`.
   * @default the host's
   */
  readonly timeZone?: string;
  /** Delay each scheduled run by a random time of up to this, such as `5m`. */
  readonly jitter?: string;
  /**
   * Run once at boot if a scheduled run was missed.
   * @default false
   */
  readonly catchUp?: boolean;
  /**
   * Keep it running, and restart it when it ends.
   * @default true for a command with no schedule on the `daemon` tier
   */
  readonly daemon?: boolean;
  /**
   * The run and all its children are then killed.
   * @default "1h", and none for a daemon
   */
  readonly timeout?: string;
  /** Secrets for this job, beside the brain's. */
  readonly secrets?: SecretUses;
  /** Limits on each run, with all its children. */
  readonly resources?: {
    /**
     * The most memory, such as `512M`.
     * @default "4G"
     */
    readonly memory?: string;
    /**
     * The most CPU time, in cores.
     * @default no limit
     */
    readonly cpus?: number;
    /**
     * Processes and threads.
     * @default 1024
     */
    readonly tasks?: number;
  };
  /**
   * A model, or a group as `#lowcost`.
   * @default the harness's own; ollama needs one
   */
  readonly model?: string;
  /**
   * Claude Code only.
   * @default 50
   */
  readonly maxTurns?: number;
  /**
   * Claude Code only.
   * @default 5
   */
  readonly maxBudgetUsd?: number;
  /**
   * Claude Code only. Any other tool that needs permission is refused.
   * @default the brain's `permissions.allow`; else Bash, Edit, Glob, Grep, Read, Write, Skill and its MCP servers
   */
  readonly allowedTools?: readonly string[];
}

/** Work that a brain does unattended, in its workspace: on a schedule, on demand, or as a daemon. */
export class BrainJob extends Declared<BrainJobProps> {
  constructor(scope: Construct, id: string, props: BrainJobProps) {
    super("BrainJob", inside("Brain", scope, "BrainJob", id), id, props);
  }
}
