import { type Fault, label, refuseAny } from "../../../core/faults";
import { parse } from "../../../core/parse";
import { paramNames, secretNames, type Values } from "../../../features/values/references";
import { LARGEST_VALUE, readValueFile, valueMap } from "../../../loaders/value-file";
import type { Model } from "../../../model/model";
import { HOST } from "../../../targets/paths";
import type { Call } from "../../commands/call";
import { readPath } from "../../linux/descriptors";

export interface Invocation extends Call {
  readonly model: Model;
  /** The runtime's own source. */
  readonly program: string;
  /** Gives what V8 has compiled of it so far. Absent if this run started from a kept copy of that. */
  readonly compiled?: () => Buffer;
}

export function readValues({ options, model }: Invocation, reuse: boolean): Values {
  const faults: Fault[] = [];
  const piped = options["values-on-stdin"] ? (readValueFile("Binding", 0) as Partial<Values>) : {};
  const given = (kind: keyof Values): Record<string, string> => {
    const file = options[kind];
    const construct = file === undefined ? `Binding's ${kind}` : label(`File of --${kind}`, file);
    const data = file === undefined ? (piped[kind] ?? {}) : readValueFile(construct, file);
    return parse(valueMap, data, construct, faults, "content") ?? {};
  };
  const stored = reuse ? storedValues(model) : undefined;
  const values = {
    params: { ...stored?.params, ...given("params") },
    secrets: { ...stored?.secrets, ...given("secrets") },
  };
  refuseAny(faults);
  return values;
}

function storedValues(model: Model): Values {
  const read = (path: string): string | undefined => readPath(path, 64 * LARGEST_VALUE)?.toString();
  const kept =
    paramNames(model).length > 0 && read(HOST.params) ? readValueFile(label("File", HOST.params), HOST.params) : {};
  const secrets = secretNames(model).map((name) => [name, read(`${HOST.secrets}/${name}`)] as const);
  return {
    params: valueMap.safeParse(kept).data ?? {},
    secrets: Object.fromEntries(secrets.flatMap(([name, text]) => (text === undefined ? [] : [[name, text]]))),
  };
}
