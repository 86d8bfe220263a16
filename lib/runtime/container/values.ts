import { readFileSync } from "node:fs";
import { refuseAny } from "../../model/faults";
import { type Model, paramNames, secretNames, type Values } from "../../model/model";
import { missingValues } from "../../model/values";
import { IMAGE, valueVariable } from "../../targets/container/image-paths";
import { unlessMissing } from "../system/descriptors";

/** Those that are there. */
export function readSecrets(files: Readonly<Record<string, string>>): Values["secrets"] {
  const present = Object.entries(files).flatMap(
    ([name, file]) => unlessMissing(() => [[name, readFileSync(file, "utf8")] as const]) ?? [],
  );
  return Object.fromEntries(present);
}

export function readParams(names: readonly string[]): Values["params"] {
  const pairs = names.map((name) => [name, process.env[valueVariable("PARAM", name)]]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined)) as Values["params"];
}

/** What the admin container was handed. */
export function adminValues(model: Model, needsParams: boolean): Values {
  const secrets = readSecrets(Object.fromEntries(secretNames(model).map((name) => [name, `${IMAGE.secrets}/${name}`])));
  const values = { params: readParams(paramNames(model)), secrets };
  const faults = missingValues(model, values).map((fault) => {
    const [, kind, name = ""] = /^(\w+)\.(.*)/.exec(fault.field) ?? [];
    const fix =
      kind === "params"
        ? `set ${valueVariable("PARAM", name)}`
        : `mount it as ${IMAGE.secrets}/${name}; Compose takes it from ${valueVariable("SECRET", name)}`;
    return { ...fault, fix };
  });
  refuseAny(faults.filter(({ field }) => needsParams || field.startsWith("secrets")));
  return values;
}
