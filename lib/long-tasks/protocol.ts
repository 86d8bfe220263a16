import { digestOf } from "../model/digest";
import type { TaskModel } from "../model/long-task-schema";

/*
 * Two programs see a task through. The supervisor runs as the brain: it starts or resumes HorizonX, and reads its
 * records. The keeper stands outside: it holds the clock, restarts the supervisor, and uses the route.
 */

/** In a kit: the supervisor, and a folder for each task. */
export const TASK_KIT = "long_tasks";
export const SUPERVISOR = `${TASK_KIT}/supervisor.py`;

/** In a workspace: a folder for each task, with its database and its run's files. */
export const TASK_HOME = "long_tasks";
export const PROGRESS_FILE = "progress.json";
export const APPROVAL_FILE = "approval.json";

/** The keeper's record, in the folder of jobs' last results. */
export function keptPath(state: string, brain: string, task: string): string {
  return `${state}/${brain}-${task}.task`;
}

/** The supervisor's exit status for each final result. Any other status is a crash. */
export const RESULTS = {
  success: 0,
  failed: 10,
  aborted: 11,
  timed_out: 12,
  budget_exceeded: 13,
  "never-started": 14,
  "agent-failed": 15,
  "validator-failed": 16,
  "goals-unfinished": 17,
  "gate-timeout": 18,
} as const;

/** What a run keeps from its first start. */
export function taskDigest({ definition, goals, knowledge }: TaskModel): string {
  return digestOf(JSON.stringify([definition, goals, knowledge])).slice(0, 32);
}
