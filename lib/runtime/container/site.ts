import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { constants } from "node:os";
import { label, quoted, refuse } from "../../model/faults";
import type { Model, Values } from "../../model/model";
import type { BrainSpec, JobSpec } from "../../targets/container/brain-spec";
import type { Report } from "../../targets/host/report";
import type { Fields } from "../audit/chain";
import type { Post } from "../audit/job-results";

export type Resident = Pick<BrainSpec["brain"], "name" | "harness" | "secrets" | "jobs">;

export interface Launch {
  /** Further arguments are the command to run, unless it is a job's. */
  readonly argv: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  /** Removes the run's copy of its secrets. */
  readonly end: () => void;
}

/** A container where brains' programs run: the shared one, or a brain's own. */
export interface Site {
  readonly install: Pick<Model, "id" | "root">;
  readonly brains: readonly Resident[];
  /** The folder of the jobs' locks and last results. */
  readonly state: string;
  /** Whether a job must quote the load line. */
  readonly judges: (job: JobSpec) => boolean;
  readonly record: (fields: Fields) => void;
  readonly values: () => Values;
  readonly post?: Post;
  /** Unless it is for a terminal, the process leads a session of its own. */
  readonly launch: (brain: Resident, job: JobSpec | undefined, terminal: boolean) => Launch;
}

export interface Call {
  readonly command: string;
  readonly operands: readonly string[];
  readonly json: boolean;
  /** As they were given. */
  readonly args: readonly string[];
}

export type Command = (call: Call) => Report | number | Promise<Report | number>;

export function stopContainer(field: string, problem: string, fix: string): never {
  return refuse({ construct: "Container", field, problem, fix });
}

export function brainIn({ brains }: Site, { command, operands: [name = ""] }: Call): Resident {
  const fix = `name one of: ${brains.map((brain) => brain.name).join(", ")}`;
  return (
    brains.find((brain) => brain.name === name) ??
    refuse({ construct: label("Brain", name), field: command, problem: "is not in this container", fix })
  );
}

export function jobOf({ name, jobs }: Resident, { operands: [, job = ""] }: Call): JobSpec {
  const fix = `name one of: ${jobs.map((one) => one.name).join(", ") || "(it has none)"}`;
  return (
    jobs.find((one) => one.name === job) ??
    refuse({ construct: label("Brain", name), field: "job", problem: `has no ${quoted(job)}`, fix })
  );
}

export function statusOf(code: number | null, signal: NodeJS.Signals | null): number {
  return code ?? (signal ? 128 + constants.signals[signal] : 1);
}

/** Runs a program on our own streams, and returns its status. */
export function attach([program = "", ...args]: readonly string[], options: SpawnSyncOptions = {}): number {
  const { status, signal, error } = spawnSync(program, args, { stdio: "inherit", ...options });
  if (error && status === null && signal === null)
    stopContainer("command", `${quoted(program)} cannot be run (${error.message})`, "add it to the base image");
  return statusOf(status, signal);
}
