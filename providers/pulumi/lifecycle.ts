/*
 * What the dynamic provider does. State holds only a stub that requires this module by name,
 * so refresh and destroy always run the installed version. These exports are called from stored state: keep them.
 */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { formatFault, HorizonError, isHorizonError, label } from "../../lib/model/faults";
import type { Values } from "../../lib/model/model";
import { findingLines } from "../../lib/targets/host/render/report-text";
import { EXIT, type Report } from "../../lib/targets/host/report";
import { hostScript } from "../../lib/targets/host/synth";
import { DEFAULT_WAIT_SECONDS, parseConnection, requireHostKey } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import { modelOf } from "./inputs";

export interface HostState extends Partial<Values>, Record<string, unknown> {
  readonly name: string;
  readonly connection?: unknown;
  readonly flags: string[];
  readonly brains?: Report["brains"];
  /** What the last refresh found. Anything here makes the next `up` an update. */
  readonly drift?: string[];
}

const MOST_DRIFT_SHOWN = 50;
/** What the engine sends in a preview for an output that is not known yet. */
const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

function inputsOf({ brains, drift, ...inputs }: HostState): HostState {
  return inputs;
}

async function call(state: HostState, claim: string, command: string): Promise<Report> {
  const construct = label("HorizonHost", state.name);
  const given = state.connection === undefined ? undefined : parseConnection(construct, state.connection);
  if (given) requireHostKey(construct, given);
  const waitSeconds = command === "apply" ? (given?.waitSeconds ?? DEFAULT_WAIT_SECONDS) : 0;
  const report = await callHost({
    construct,
    connection: given && { ...given, waitSeconds },
    script: hostScript(modelOf(construct, state)),
    args: [command, ...state.flags, `--claim=${claim}`],
    values: { params: state.params, secrets: state.secrets },
  });
  if (command !== "plan") for (const notice of report.notices) console.error(notice);
  return report;
}

async function change(state: HostState, claim: string, command: "apply" | "destroy"): Promise<HostState> {
  const { status, faults, proof, brains } = await call(state, claim, command);
  if (status === EXIT.error) throw new HorizonError(faults);
  if (proof?.violations) {
    throw Object.assign(new Error(["The host is not isolated as declared:", ...findingLines(proof)].join("\n")), {
      stack: "",
    });
  }
  return { ...inputsOf(state), brains, drift: [] };
}

/** The SDK prints the stack of whatever a provider throws. */
function plainly<T>(work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw isHorizonError(error) ? Object.assign(error, { stack: "" }) : error;
  });
}

export function check(_: HostState, inputs: HostState): Promise<dynamic.CheckResult> {
  try {
    const known = inputs.connection !== undefined && !JSON.stringify(inputs.connection).includes(UNKNOWN);
    if (known) parseConnection(label("HorizonHost", inputs.name), inputs.connection);
    return Promise.resolve({ inputs });
  } catch (error) {
    if (!isHorizonError(error)) throw error;
    return Promise.resolve({
      failures: error.faults.map((fault) => ({ property: "connection", reason: formatFault(fault) })),
    });
  }
}

/** Never a replacement: that would retire every brain. */
export function diff(_: string, state: HostState, inputs: HostState): Promise<dynamic.DiffResult> {
  const drifted = (state.drift ?? []).length > 0;
  return Promise.resolve({ changes: drifted || !isDeepStrictEqual(inputsOf(state), inputsOf(inputs)) });
}

/** The id is this resource's claim on the host. Only the holder's deletion destroys the install. */
export async function create(inputs: HostState): Promise<dynamic.CreateResult> {
  const id = randomUUID();
  return { id, outs: await plainly(change(inputs, id, "apply")) };
}

export async function update(id: string, state: HostState, inputs: HostState): Promise<dynamic.UpdateResult> {
  try {
    return { outs: await change(inputs, id, "apply") };
  } catch (error) {
    // The host may be part way. Recorded like this, the next `up` converges it even if the code is reverted.
    const properties = { ...state, drift: ["the last update failed"] };
    throw Object.assign(error as Error, { id, properties, reasons: [(error as Error).message] });
  }
}

export async function read(id: string, state: HostState): Promise<dynamic.ReadResult> {
  const { changes, faults } = await plainly(call(state, id, "plan"));
  const lines = [...faults.map(formatFault), ...changes.map(({ about, summary }) => `${about}: ${summary}`)];
  const hidden = lines.length - MOST_DRIFT_SHOWN;
  const drift = [...lines.slice(0, MOST_DRIFT_SHOWN), ...(hidden > 0 ? [`and ${hidden} more`] : [])];
  // The engine prints a provider's standard error, and of its state only the inputs that differ.
  for (const line of drift) console.error(`${label("HorizonHost", state.name)} has drifted. ${line}`);
  return { id, props: { ...state, drift }, inputs: { ...inputsOf(state), ...(drift.length > 0 && { drift }) } };
}

export async function remove(id: string, state: HostState): Promise<void> {
  await plainly(change(state, id, "destroy"));
}
