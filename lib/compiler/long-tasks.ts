import { posix } from "node:path";
import { flawsOf, type Holder, taskFlaws } from "../long-tasks/checks";
import { SUPERVISOR } from "../long-tasks/protocol";
import { readTaskFile } from "../long-tasks/task-file";
import { sortedDeep, unique, withoutUndefined } from "../model/collections";
import { secondsOf } from "../model/duration";
import { type Fault, taskLabel } from "../model/faults";
import { definition as definitionSchema } from "../model/long-task-definition";
import { type TaskModel, taskProps } from "../model/long-task-schema";
import type { BrainModel, JobModel, Model } from "../model/model";
import { parse } from "../model/parse";
import { SourceReader, type Sources } from "../model/sources";
import type { Layout } from "../posture/layout";
import { controllerFolder } from "../workspace/long-task-installer";
import type { Entry } from "./entries";
import { checkUnattended } from "./jobs";

const DEFAULT_HOURS = 24;

interface Surroundings {
  readonly layout: Layout;
  readonly projects: Model["projects"];
  readonly sources: Sources | undefined;
  readonly faults: Fault[];
}

/** A long task is a job whose command is our supervisor. `brain` is undefined where its own props are at fault. */
export function compileTask(
  brainName: string,
  brain: (Holder & Pick<BrainModel, "automation">) | undefined,
  { id, props: given }: Entry,
  { layout, projects, sources, faults }: Surroundings,
): JobModel | undefined {
  const construct = taskLabel(brainName, id);
  const reader = new SourceReader(sources, construct, faults);
  checkUnattended(construct, id, brain, faults);
  const props = parse(taskProps, given, construct, faults);
  if (!props) return undefined;
  const { file, task: typed, goals, knowledge, plugins, source, dashboard, ...job } = props;
  if (file === undefined && typed === undefined) return reader.complain("task", "is required", "give task, or file");
  const filed = file === undefined ? {} : readTaskFile(file, reader);
  if (!filed) return undefined;

  const whole = { id: id.slice(0, 63), name: id, ...filed, ...withoutUndefined(typed ?? {}) };
  for (const flaw of flawsOf(definitionSchema, whole, "task")) reader.complain(...flaw);
  const definition = definitionSchema.safeParse(whole).data;
  if (!definition) return undefined;
  if (definition.repository?.path)
    definition.repository.path = posix.resolve(layout.projects, definition.repository.path);

  const task: TaskModel = { definition, goals, knowledge, plugins: unique(plugins).sort(), source, dashboard };
  const secrets = { ...job.secrets, ...(dashboard && { HORIZONX_OPERATOR_TOKEN: dashboard.secret }) };
  const flaws = brain ? [...taskFlaws(task, { ...brain, secrets: { ...brain.secrets, ...secrets } }, projects)] : [];
  for (const flaw of flaws) reader.complain(...flaw);
  if (!brain || flaws.length > 0) return undefined;

  const hours = definition.resources?.max_total_hours ?? DEFAULT_HOURS;
  const timeoutSeconds = job.timeout === undefined ? Math.ceil(hours * 3600) : secondsOf(job.timeout);
  return {
    name: id,
    ...job,
    secrets,
    catchUp: false,
    command: ["sh", "-c", `exec ${controllerFolder(task)}/venv/bin/python -I "$HORIZON_KIT/${SUPERVISOR}" ${id}`],
    timing: { calendar: [], restarts: false, timeoutSeconds, jitterSeconds: 0 },
    task: sortedDeep(task),
  };
}

/** The entry that compiles to `job`. */
export function taskEntry({ name, notify, timeout, secrets, resources, task }: JobModel): Entry[] {
  if (!task) return [];
  const { definition, ...rest } = task;
  return [{ id: name, props: { task: definition, ...rest, notify, timeout, secrets, resources } }];
}
