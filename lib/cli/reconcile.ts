import { readValueMap } from "../files/value-file";
import { refuse } from "../model/faults";
import type { Model, Values } from "../model/model";
import { type Placement, select } from "../model/selection";
import { publicKeyOf, rotateHostKey } from "../transport/rotation";
import { call } from "./call";
import { printReport } from "./output";
import { withProgress } from "./progress";
import { selectorOf } from "./selector";
import { connectionOf, nameOf, placeOf, readKey, TARGET, type TargetOptions } from "./target";

const DOING = { plan: "Planning", apply: "Applying to", verify: "Verifying", destroy: "Retiring the brains of" };
export type Run = keyof typeof DOING;

export interface RunOptions extends TargetOptions {
  readonly params?: string;
  readonly secrets?: string;
  readonly brains?: string;
  readonly takeOver?: boolean;
  readonly inventory?: string;
  readonly newHostKey?: string;
}

async function withNewHostKey(options: TargetOptions, file: string): Promise<TargetOptions> {
  const connection = connectionOf(options);
  if (connection?.hostKey === undefined) {
    const fix = "give the first host key's public half with --host-key";
    refuse({ construct: TARGET, field: "--new-host-key", problem: "needs the key that it replaces", fix });
  }
  const hostKey = publicKeyOf(TARGET, "--new-host-key", file);
  const rotation = { from: connection.hostKey, privateKey: readKey("--new-host-key", file) };
  await withProgress(options, { doing: `Replacing the host key of ${nameOf(options)}` }, () =>
    rotateHostKey(TARGET, { ...connection, hostKey }, rotation),
  );
  return { ...options, hostKey };
}

/** Compares a target with its declaration, or makes it match. With no file, the compiler is never loaded. */
export async function reconcile(command: Run, file: string | undefined, options: RunOptions): Promise<void> {
  const whole = file === undefined ? undefined : await (await import("./load.js")).loadModel(file);
  const selected = (model: Model, placement: Placement): Model =>
    select(TARGET, model, placement, selectorOf(options.brains));
  const work = { doing: `${DOING[command]} ${nameOf(options)}` };
  const place = placeOf(options);
  if (place) {
    const { proveContainers } = await import("../transport/container-proof.js");
    const declared = (model: Model) => (perBrain: boolean) =>
      selected(model, perBrain && "namespace" in place ? "pods" : "elsewhere");
    return printReport(
      options,
      await withProgress(options, work, () => proveContainers(place, whole && declared(whole))),
    );
  }
  const read = (kind: keyof Values): Values["params"] | undefined =>
    options[kind] === undefined ? undefined : readValueMap(`--${kind}`, options[kind]);
  const values = { params: read("params"), secrets: read("secrets") };
  const { inventory, newHostKey } = options;
  if (inventory !== undefined)
    return (await import("./fleet.js")).surveyFleet(command, work, whole, values, { ...options, inventory });
  const script = whole && (await import("../targets/host/host-script.js")).hostScript(selected(whole, "elsewhere"));
  const target = newHostKey === undefined ? options : await withNewHostKey(options, newHostKey);
  const args = [command, ...(options.takeOver ? ["--take-over"] : [])];
  printReport(options, await call(target, work, { script, args, values }));
}
