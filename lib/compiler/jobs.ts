import { jobName, jobProps } from "../model/automation-schema";
import { secondsOf } from "../model/duration";
import { type Fault, jobLabel, quoted } from "../model/faults";
import type { BrainModel, JobModel } from "../model/model";
import { parse } from "../model/parse";
import { harnessOf } from "../workspace/harnesses";
import { translateCron } from "./cron";
import type { Entry } from "./entries";

const DEFAULT_TIMEOUT = "1h";

type Runner = Pick<BrainModel, "automation" | "harness">;

/** What a job and a long task both need: a name, and a brain that may run alone. */
export function checkUnattended(
  construct: string,
  id: string,
  brain: Pick<BrainModel, "automation"> | undefined,
  faults: Fault[],
): void {
  parse(jobName, id, construct, faults, "name");
  if (brain?.automation !== "none") return;
  const problem = 'the brain\'s tier is "none", which runs nothing unattended';
  faults.push({ construct, field: "automation", problem, fix: 'set automation: "scheduled" on the brain' });
}

/** `brain` is undefined where its own props are at fault, and then judges nothing. */
export function compileJob(
  brainName: string,
  brain: Runner | undefined,
  { id, props: given }: Entry,
  faults: Fault[],
): JobModel | undefined {
  const construct = jobLabel(brainName, id);
  const complain = (field: string, problem: string, fix: string): void =>
    void faults.push({ construct, field, problem, fix });
  checkUnattended(construct, id, brain, faults);
  const props = parse(jobProps, given, construct, faults);
  if (!props) return undefined;
  const { prompt, command, schedule } = props;

  if ((prompt === undefined) === (command === undefined))
    complain("prompt", "a job runs a prompt or a command", "give exactly one of them");
  const cron = schedule === undefined ? { calendar: [], cron: undefined } : translateCron(schedule);
  if ("problem" in cron) complain("schedule", `${quoted(schedule ?? "")} ${cron.problem}`, cron.fix);
  for (const field of (["timeZone", "jitter", "catchUp"] as const).filter(
    (one) => props[one] && schedule === undefined,
  )) {
    complain(field, "has no meaning without a schedule", "give a schedule, or remove it");
  }

  const mayRestart = brain?.automation === "daemon" && schedule === undefined;
  const restarts = props.daemon ?? mayRestart;
  if (restarts && schedule !== undefined)
    complain("daemon", "a daemon always runs, and has no schedule", "remove one of them");
  else if (restarts && brain?.automation === "scheduled")
    complain("daemon", 'needs the tier "daemon"', 'set automation: "daemon" on the brain');
  else if (restarts && props.daemon === undefined && prompt !== undefined) {
    complain("daemon", "is required here, since a prompt that restarts spends without end", "set it to true or false");
  }

  const harness = brain && harnessOf(brain);
  for (const field of ["model", "maxTurns", "maxBudgetUsd", "allowedTools"] as const) {
    if (props[field] === undefined || !harness) continue;
    if (prompt === undefined) complain(field, "has no meaning for a command", "remove it");
    else if (!harness.jobOptions.includes(field))
      complain(field, `the ${harness.name} harness cannot enforce it`, "remove it, and rely on timeout");
  }
  if (prompt !== undefined && harness?.needsModel && props.model === undefined)
    complain("model", `is required by ${harness.name}`, "name one");

  const timeout = props.timeout ?? (restarts ? undefined : DEFAULT_TIMEOUT);
  return {
    name: id,
    ...props,
    timing: {
      calendar: "calendar" in cron ? cron.calendar : [],
      cron: "cron" in cron ? cron.cron : undefined,
      restarts,
      timeoutSeconds: timeout === undefined ? undefined : secondsOf(timeout),
      jitterSeconds: props.jitter === undefined ? 0 : secondsOf(props.jitter),
    },
  };
}
