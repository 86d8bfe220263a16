import type { BrainModel, JobModel, Model } from "../../model/model";
import type { Installer } from "../programs";

/** A file of a kit. Its path is relative to the kit. */
export interface KitFile {
  readonly path: string;
  readonly content: string | Buffer;
  readonly executable?: boolean;
}

/** One brain on one target. */
export interface Setting {
  readonly model: Model;
  readonly brain: BrainModel;
  /** The folder of root's files for this brain. */
  readonly kit: string;
  readonly instructions: string;
}

/** All that differs between the programs that run a brain. */
export interface Harness {
  readonly name: string;
  /** Its command on the brain's PATH. */
  readonly program: string;
  readonly jobOptions: readonly ("model" | "maxTurns" | "maxBudgetUsd" | "allowedTools")[];
  readonly needsModel?: true;
  /** It takes its instructions from the workspace's AGENTS.md, and not from the kit. */
  readonly readsWorkspace?: true;
  readonly ignores: readonly ("skills" | "mcpServers" | "permissions" | "hooks" | "statusLine")[];
  readonly installer?: (version: string) => Installer;
  /** What it needs beyond the files that every kit has. */
  readonly files: (setting: Setting) => KitFile[];
  /** Shell that runs a job. The prompt is on its standard input. */
  readonly headless: (brain: BrainModel, job: JobModel, model: string | undefined) => string;
}

export const modelFlag = (model: string | undefined): string[] => (model === undefined ? [] : ["--model", model]);
