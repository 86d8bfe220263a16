import { readDeclaration } from "../documents/declaration";
import { withPlaces } from "../model/faults";
import type { Model } from "../model/model";
import { compileStored, storedModel } from "../documents/model-file";

/** Runs `work` on a declaration or a binding's model. In YAML or JSON, the faults that it throws name their lines. */
export async function withDeclaration<T>(file: string, work: (model: Model) => T): Promise<T> {
  if (!/\.(ya?ml|json)$/i.test(file)) return work(await (await import("./run-program.js")).runProgram(file));
  const stored = storedModel(file);
  if (stored) return work(compileStored(file, stored));
  const { model, locate } = readDeclaration(file);
  return withPlaces(locate, () => work(model));
}

export function loadModel(file: string): Promise<Model> {
  return withDeclaration(file, (model) => model);
}
