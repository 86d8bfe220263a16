import { stringify } from "yaml";
import { goalGraph } from "../long-tasks/goals";
import { SUPERVISOR, TASK_KIT, taskDigest } from "../long-tasks/protocol";
import { SUPERVISOR_SOURCE } from "../long-tasks/supervisor";
import type { TaskModel } from "../model/long-task-schema";
import type { BrainModel } from "../model/model";
import type { KitFile } from "./harnesses/harness";
import { KIT } from "./kit-paths";

const GATE_MINUTES = 60;

function filesOf(folder: string, task: TaskModel): KitFile[] {
  const { definition, goals, knowledge, dashboard } = task;
  const { environment = {}, hitl = {} } = definition;
  // No field of a task takes goals or knowledge, but HorizonX reads both from the run's folder.
  const copies = [
    ...(goals.length > 0 ? [`cat "$HORIZON_KIT/${folder}/goals.json" >goals.json`] : []),
    ...knowledge.map((name) => `cp -RLT --no-preserve=mode "$HORIZON_KIT/${KIT.knowledge}/${name}" knowledge`),
  ];
  // Only the supervisor knows which variables there are. A text cannot hold its own digest.
  const placeholder = `inherited-${taskDigest(task)}`;
  const given = {
    ...definition,
    environment: {
      ...environment,
      type: "local",
      setup_commands: [...copies, ...(environment.setup_commands ?? [])],
      inherit_env: placeholder,
    },
    // The supervisor times the gates: HorizonX would start again at each resume, and then approve.
    hitl: { ...hitl, timeout_minutes: null, escalation_action: "abort" },
  };
  const settings = {
    placeholder: JSON.stringify(placeholder),
    inherit: environment.inherit_env ?? null,
    strategy: definition.strategy.kind,
    gateSeconds: (hitl.timeout_minutes ?? GATE_MINUTES) * 60,
    onGateTimeout: hitl.escalation_action ?? "abort",
    dashboardPort: dashboard?.port ?? null,
  };
  const yaml = stringify(given, { version: "1.1", defaultStringType: "QUOTE_DOUBLE", doubleQuotedAsJSON: true });
  const graph = goalGraph(goals, definition.name ?? "", definition.prompt);
  return [
    { path: `${folder}/task.yaml`, content: escaped(yaml) },
    { path: `${folder}/settings.json`, content: JSON.stringify(settings) },
    ...(goals.length > 0 ? [{ path: `${folder}/goals.json`, content: JSON.stringify(graph, null, 2) }] : []),
  ];
}

/** Python's YAML refuses some characters and folds others, even in quotes. */
function escaped(yaml: string): string {
  return yaml.replace(/[^\n -~]/gu, (one) => `\\U${one.codePointAt(0)?.toString(16).padStart(8, "0")}`);
}

export function taskFiles({ jobs }: BrainModel): KitFile[] {
  const files = jobs.flatMap(({ name, task }) => (task ? filesOf(`${TASK_KIT}/${name}`, task) : []));
  return files.length > 0 ? [{ path: SUPERVISOR, content: SUPERVISOR_SOURCE }, ...files] : [];
}
