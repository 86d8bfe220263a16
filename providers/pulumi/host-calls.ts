import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { isHorizonError } from "../../lib/model/faults";
import { driftLines, resultLine } from "../../lib/targets/host/render/report-text";
import { type Report, reportOf } from "../../lib/targets/host/report";
import { hostScript } from "../../lib/targets/host/host-script";
import { type Connection, DEFAULT_WAIT_SECONDS, parseConnection, requireHostKey } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import { rotateHostKey } from "../../lib/transport/rotation";
import { modelOf } from "../binding/inputs";
import { requireSuccess } from "../binding/outcome";
import { type HostState, inputsOf, labelOf } from "./host-state";

const MOST_DRIFT_SHOWN = 50;
const RETIRED = "Retired.";

function connectionOf(state: HostState, waits: boolean): Connection | undefined {
  if (state.connection === undefined) return undefined;
  const given = parseConnection(labelOf(state), state.connection);
  requireHostKey(labelOf(state), given);
  return { ...given, waitSeconds: waits ? (given.waitSeconds ?? DEFAULT_WAIT_SECONDS) : 0 };
}

async function call(state: HostState, claim: string, command: string): Promise<Report> {
  const construct = labelOf(state);
  return callHost({
    construct,
    connection: connectionOf(state, command === "apply"),
    script: hostScript(modelOf(construct, state)),
    args: [command, ...state.flags, `--claim=${claim}`],
    values: { params: state.params, secrets: state.secrets },
  });
}

async function change(state: HostState, claim: string, command: "apply" | "destroy"): Promise<HostState> {
  const report = await call(state, claim, command);
  for (const notice of report.notices) console.error(notice);
  requireSuccess(labelOf(state), report);
  const result = command === "destroy" ? RETIRED : resultLine(report);
  // Where another host then fails the deployment, no stack output tells of this one.
  console.error(`${labelOf(state)}: ${result}`);
  return { ...inputsOf(state), brains: report.brains ?? {}, drift: [], result };
}

async function converge(inputs: HostState, claim: string, before?: HostState): Promise<HostState> {
  if (inputs.retire && before?.retire) return { ...inputsOf(inputs), brains: {}, drift: [], result: RETIRED };
  const connection = connectionOf(inputs, true);
  if (connection && inputs.rotateHostKey && !isDeepStrictEqual(inputs.rotateHostKey, before?.rotateHostKey))
    await rotateHostKey(labelOf(inputs), connection, inputs.rotateHostKey);
  return change(inputs, claim, inputs.retire ? "destroy" : "apply");
}

/** The SDK prints the stack of whatever a provider throws. */
function plainly<T>(work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw isHorizonError(error) ? Object.assign(error, { stack: "" }) : error;
  });
}

/** The id is this resource's claim on the host. Only the holder's deletion destroys the install. */
export async function create(inputs: HostState): Promise<dynamic.CreateResult> {
  const id = randomUUID();
  return { id, outs: await plainly(converge(inputs, id)) };
}

export async function update(id: string, state: HostState, inputs: HostState): Promise<dynamic.UpdateResult> {
  try {
    return { outs: await converge(inputs, id, state) };
  } catch (error) {
    // The host may be part way. Recorded like this, the next `up` converges it even if the code is reverted.
    // The SDK cannot send undefined here, and the engine would wait for ever.
    const { retire, ...kept } = state;
    const properties = { ...kept, drift: ["the last update failed"] };
    throw Object.assign(error as Error, { id, properties, reasons: [(error as Error).message] });
  }
}

export async function read(id: string, state: HostState): Promise<dynamic.ReadResult> {
  if (state.retire) return { id, props: state, inputs: inputsOf(state) };
  // A host that cannot be read is no reason to leave the rest of a stack unread.
  const report = await call(state, id, "plan").catch((error: unknown) => {
    if (!isHorizonError(error)) throw error;
    return reportOf("plan", { faults: error.faults });
  });
  const drift = driftLines(report, MOST_DRIFT_SHOWN);
  // The engine prints a provider's standard error, and of its state only the inputs that differ.
  for (const line of drift) console.error(`${labelOf(state)} has drifted. ${line}`);
  return { id, props: { ...state, drift }, inputs: { ...inputsOf(state), ...(drift.length > 0 && { drift }) } };
}

export async function remove(id: string, state: HostState): Promise<void> {
  if (!state.retire) await plainly(change(state, id, "destroy"));
}
