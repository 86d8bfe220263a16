/* What Terraform runs, on the machine that runs Terraform. The build bundles it, and synth copies it into the stack. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatFault, isHorizonError, label, refuse } from "../../lib/model/faults";
import type { Model } from "../../lib/model/model";
import { driftLines, printable, renderReport } from "../../lib/targets/host/render/report-text";
import { renderScript } from "../../lib/targets/host/render/script";
import type { Report } from "../../lib/targets/host/report";
import { type Connection, DEFAULT_WAIT_SECONDS, parseConnection, requireHostKey } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import { rotateHostKey } from "../../lib/transport/rotation";
import { flagsOf } from "../binding/flags";
import { requireSuccess } from "../binding/outcome";
import { RUNTIME_FILE, STEP, STEP_FORMAT, type StepOptions, type Target, type ValueKind } from "./step-protocol";

const MOST_DRIFT_SHOWN = 20;
const LONGEST_DRIFT_LINE = 300;

interface Step extends StepOptions, Record<ValueKind, Record<string, string>> {
  readonly construct: string;
  readonly target: Target;
}

const isOn = (flag: unknown): boolean => String(flag) === "true";
const isOff = (flag: unknown): boolean => String(flag) === "false";

function readStep(variables: Record<string, string | undefined>): Step {
  const parsed = (name: string): unknown =>
    JSON.parse(variables[name] ?? "{}", (_, value: unknown) => value ?? undefined);
  const values: Record<ValueKind, Record<string, string>> = { params: {}, secrets: {}, keys: {} };
  for (const variable of Object.keys(variables).filter((one) => one.startsWith(STEP.value))) {
    const [kind, name, value] = parsed(variable) as [ValueKind, string, string];
    values[kind][name] = value;
    // ssh and its helpers have no need of them.
    delete variables[variable];
  }
  const target = parsed(STEP.target) as Target;
  const construct = label("HorizonHost", target.name);
  if (target.format !== STEP_FORMAT)
    refuse({ construct, field: "state", problem: "was written by a newer horizon-iac", fix: "upgrade horizon-iac" });
  return { ...(parsed(STEP.options) as StepOptions), ...values, construct, target };
}

function connectionOf({ construct, target, keys }: Step, waits: boolean): Connection | undefined {
  if (isOn(target.isLocal)) return undefined;
  const { port, waitSeconds = DEFAULT_WAIT_SECONDS, insecureSkipHostKeyCheck, ...rest } = target.connection ?? {};
  const connection = parseConnection(construct, {
    ...rest,
    port: port === undefined ? undefined : Number(port),
    waitSeconds: waits ? Number(waitSeconds) : 0,
    insecureSkipHostKeyCheck: isOn(insecureSkipHostKeyCheck),
    privateKey: keys.login,
  });
  requireHostKey(construct, connection);
  return connection;
}

async function change(step: Step, command: "apply" | "destroy"): Promise<void> {
  const { construct, target, params, secrets, answeredDrift } = step;
  const model = JSON.parse(readFileSync(join(__dirname, step.model ?? ""), "utf8")) as Model;
  const report = await callHost({
    construct,
    connection: connectionOf(step, command === "apply"),
    script: renderScript(readFileSync(join(__dirname, RUNTIME_FILE), "utf8"), model),
    args: [
      command,
      // A claim would make it a deletion, which spares a host that another resource of the stack holds.
      ...(isOn(target.retire) ? [] : [`--claim=${step.claim}`]),
      ...flagsOf(target.stack, { takeOver: isOn(step.takeOver), verify: !isOff(step.verify) }),
      ...(command === "apply" && answeredDrift !== undefined ? [`--answered-drift=${answeredDrift}`] : []),
    ],
    values: { params, secrets },
  });
  requireSuccess(construct, report);
  const { out, errors } = renderReport(report);
  process.stdout.write(out + errors);
}

async function destroy(step: Step): Promise<void> {
  const { construct, target } = step;
  const forget = (reason: string): void => console.log(`${construct} is only forgotten: ${reason}`);
  if (isOn(target.retire)) return forget("it was retired before.");
  if (isOn(target.retainOnDelete)) return forget("retainOnDelete is set, so its brains are left as they are.");
  if (isOn(target.loginIsSecret)) {
    return forget(
      "its brains KEEP RUNNING, as Terraform gives a destroy step no privateKey. " +
        "To retire them, apply with retire: true first, or run `horizon-iac destroy --take-over`.",
    );
  }
  return change(step, "destroy");
}

async function rotate(step: Step): Promise<void> {
  const rotation = { from: step.firstHostKey, privateKey: step.keys.host };
  await rotateHostKey(step.construct, connectionOf(step, true) as Connection, rotation);
}

/**
 * A note that the apply step is keyed on. A host that is as it was left gives the note of that apply, so the plan is
 * empty. Any other gets a new one, with the time, so that the same drift twice is repaired twice.
 */
async function driftNote(step: Step): Promise<string> {
  if (isOn(step.target.retire) || isOff(step.showDrift)) return "not checked";
  const note = (lines: string[]): string =>
    printable([`Seen at ${new Date().toISOString()}:`, ...lines.map((line) => line.slice(0, LONGEST_DRIFT_LINE))]);
  let report: Report;
  try {
    report = await callHost({ construct: step.construct, connection: connectionOf(step, false), args: ["plan"] });
  } catch (error) {
    // Failing here would stop the plan of every other host, and a destroy too.
    if (!isHorizonError(error)) throw error;
    return note(error.faults.map(({ problem }) => problem));
  }
  const lines = driftLines(report, MOST_DRIFT_SHOWN);
  return lines.length > 0 ? note(lines) : (report.answeredDrift ?? note(["the last apply was not this stack's"]));
}

async function main(command?: string): Promise<void> {
  if (command === "drift") {
    const query = JSON.parse(readFileSync(0, "utf8")) as Record<string, string>;
    return console.log(JSON.stringify({ note: await driftNote(readStep(query)) }));
  }
  const step = readStep(process.env);
  if (command === "rotate") return rotate(step);
  if (command === "destroy") return destroy(step);
  return change(step, isOn(step.target.retire) ? "destroy" : "apply");
}

main(process.argv[2]).catch((error: Error) => {
  console.error(isHorizonError(error) ? error.faults.map(formatFault).join("\n") : error.stack || error.message);
  process.exitCode = 1;
});
