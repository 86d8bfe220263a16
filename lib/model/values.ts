import { own } from "./collections";
import { type Fault, label } from "./faults";
import { type Model, paramNames, secretNames, type Values } from "./model";

/** What the declaration names and the binding leaves out. An engine's unresolved output counts as given. */
export function missingValues(
  model: Model,
  given: Partial<Record<keyof Values, Readonly<Record<string, unknown>>>>,
): Fault[] {
  const wanted = { params: paramNames(model), secrets: secretNames(model) };
  return (["params", "secrets"] as const).flatMap((kind) =>
    wanted[kind]
      .filter((name) => own(given[kind] ?? {}, name) === undefined)
      .map((name) => ({
        construct: label("HorizonInstall", model.id),
        field: `${kind}.${name}`,
        problem: "is named in the declaration but has no value",
        fix: `give it in the binding's ${kind}, or in the file of --${kind}`,
      })),
  );
}
