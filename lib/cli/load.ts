import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createJiti } from "jiti";
import { compile } from "../constructs/compile";
import type { HorizonInstall } from "../constructs/horizon-install";
import { readDeclaration } from "../documents/declaration";
import * as library from "../index";
import { isHorizonError, label, refuse, withPlaces } from "../model/faults";
import type { Model } from "../model/model";
import { compileStored, storedModel } from "../documents/model-file";

/** Runs `work` on a declaration or a binding's model. In YAML or JSON, the faults that it throws name their lines. */
export async function withDeclaration<T>(file: string, work: (model: Model) => T): Promise<T> {
  if (!/\.(ya?ml|json)$/i.test(file)) return work(await runProgram(file));
  const stored = storedModel(file);
  if (stored) return work(compileStored(file, stored));
  const { model, locate } = readDeclaration(file);
  return withPlaces(locate, () => work(model));
}

export function loadModel(file: string): Promise<Model> {
  return withDeclaration(file, (model) => model);
}

async function runProgram(file: string): Promise<Model> {
  const stop = (problem: string, fix: string): never =>
    refuse({ construct: label("Declaration", file), field: "file", problem, fix });
  if (!existsSync(file)) stop("does not exist", "give the path of your horizon.config.ts");
  if (!/\.[cm]?[jt]s$/i.test(file))
    stop("is not TypeScript, JavaScript, YAML or JSON", "give a .ts, .js, .yaml or .json file");

  // The declaration gets this very copy of the package, even where its own project has none installed.
  const jiti = createJiti(__filename, {
    fsCache: false,
    virtualModules: { "horizon-iac": library },
  });
  // As under an engine, the paths in a declaration start at its own folder.
  const [path, before] = [resolve(file), process.cwd()];
  process.chdir(dirname(path));
  const running = jiti.import<HorizonInstall>(path, { default: true }).finally(() => process.chdir(before));
  const install = await running.catch((error: unknown) => {
    if (isHorizonError(error)) throw error;
    const place = error instanceof Error ? /\(?(\/.*?:\d+:\d+)\)?$/m.exec(error.stack ?? "")?.[1] : undefined;
    const message = (error instanceof Error ? error.message : String(error)).replace(/\s*\n\s*/g, " ");
    const inUsersCode = place !== undefined && !message.includes(place) && !place.includes("node_modules");
    return stop(`could not be run: ${message}${inUsersCode ? ` at ${place}` : ""}`, "correct the file");
  });
  return compile(install);
}
