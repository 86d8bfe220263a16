/** In a kit: the supervisor, and a folder for each task. */
export const TASK_KIT = "long_tasks";
export const SUPERVISOR = `${TASK_KIT}/supervisor.py`;

/** In a workspace: a folder for each task, with its database and its run's files. */
export const TASK_HOME = "long_tasks";
