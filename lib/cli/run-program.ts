import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createJiti } from "jiti";
import { compile } from "../constructs/compile";
import type { HorizonInstall } from "../constructs/horizon-install";
import * as library from "../index";
import { type Fault, HorizonError, isHorizonError, label, refuse } from "../model/faults";
import type { Model } from "../model/model";
import { fail } from "./failure";

function whyItFailed(error: unknown): Pick<Fault, "problem" | "fix"> {
  const { message = String(error), stack = "", code } = Object(error) as Partial<NodeJS.ErrnoException>;
  const text = String(message)
    .replace(/\nRequire stack:[^]*/, "")
    .replace(/\s*\n\s*/g, " ")
    .replace(/\.$/, "");
  const place = /(?:[( ]|file:\/\/)(\/.*?:\d+:\d+)\)?$/m.exec(stack)?.[1];
  const inUsersCode = place !== undefined && !text.includes(place) && !place.includes("node_modules");
  return {
    problem: `could not be run: ${text}${inUsersCode ? ` at ${place}` : ""}`,
    fix: `${code}`.endsWith("MODULE_NOT_FOUND") ? "install that package, or correct the import" : "correct the file",
  };
}

/** Runs the user's code as if it had the process to itself, and keeps it from spoiling our output and status. */
async function contained<T>(folder: string, unfinished: Fault, run: () => Promise<T>): Promise<T> {
  const [cwd, write] = [process.cwd(), process.stdout.write.bind(process.stdout)];
  function restore(): void {
    process.off("exit", onExit).chdir(cwd);
    process.stdout.write = write;
  }
  // Otherwise a check would pass having checked nothing.
  function onExit(): void {
    restore();
    fail(new HorizonError([unfinished]));
  }
  // As under an engine, the paths in a declaration start at its own folder.
  process.chdir(folder);
  process.once("exit", onExit);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return run().finally(restore);
}

/** The model of a declaration in TypeScript or JavaScript. */
export async function runProgram(file: string): Promise<Model> {
  const fault = (problem: string, fix: string): Fault => ({
    construct: label("Declaration", file),
    field: "file",
    problem,
    fix,
  });
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat || stat.isDirectory())
    refuse(fault(stat ? "is a folder" : "does not exist", "give the path of your horizon.config.ts"));
  if (!/\.[cm]?[jt]s$/i.test(file))
    refuse(fault("is not TypeScript, JavaScript, YAML or JSON", "give a .ts, .js, .yaml or .json file"));

  // The declaration gets this very copy of the package, even where its own project has none installed.
  const jiti = createJiti(__filename, { fsCache: false, virtualModules: { "horizon-iac": library } });
  const path = resolve(file);
  const unfinished = fault(
    "ended before it exported anything",
    "remove its process.exit, or the await that never ends",
  );
  const running = contained(dirname(path), unfinished, () => jiti.import<HorizonInstall>(path, { default: true }));
  const install = await running.catch((error: unknown) => {
    if (isHorizonError(error)) throw error;
    const { problem, fix } = whyItFailed(error);
    throw Object.assign(new HorizonError([fault(problem, fix)]), { cause: error });
  });
  return compile(install);
}
