import { getSystemErrorMap } from "node:util";
import { CommanderError } from "commander";
import { type Fault, formatFault, isHorizonError, label } from "../model/faults";
import { printable } from "../targets/host/render/report-text";
import { EXIT } from "../targets/host/report";
import { printAside, printJson } from "./output";

function faultsOf(error: unknown): readonly Fault[] {
  if (isHorizonError(error)) return error.faults;
  const { path, errno, code, syscall, message = String(error) } = Object(error) as Partial<NodeJS.ErrnoException>;
  if (path !== undefined && errno !== undefined) {
    const isInTheWay = syscall === "mkdir" && code === "EEXIST";
    const problem = isInTheWay ? "is not a folder" : `cannot be used (${code}: ${getSystemErrorMap().get(errno)?.[1]})`;
    return [{ construct: label("File", path), field: "path", problem, fix: "check the path and its permissions" }];
  }
  const fix = "remove the cause; HORIZON_TRACE=1 shows where it arose";
  return [{ construct: "Command", field: "run", problem: `failed (${message.replace(/\s+/g, " ")})`, fix }];
}

/** From the raw arguments, as it may be they that are at fault. */
function wantsJson(): boolean {
  const end = process.argv.indexOf("--");
  const flags = end < 0 ? process.argv : process.argv.slice(0, end);
  return flags.some(
    (flag, at) => ["--json", "--format=json"].includes(flag) || (flag === "--format" && flags[at + 1] === "json"),
  );
}

export function fail(error: unknown, json: boolean = wantsJson()): void {
  // Help or the version, which is printed already.
  if (error instanceof CommanderError) return void (process.exitCode = error.exitCode);
  process.exitCode = EXIT.error;
  if (process.env.HORIZON_TRACE) console.error(error);
  const faults = faultsOf(error);
  if (json) printJson({ status: EXIT.error, faults });
  else printAside(printable(faults.map((fault) => `Error: ${formatFault(fault)}`)));
}

/** Deals with what no command can catch. */
export function guardProcess(): void {
  // Such as from a timer or a promise that a declaration left behind.
  process.on("uncaughtException", (error) => {
    fail(error);
    process.exit();
  });
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has had enough, and the status stands.
    if (error.code !== "EPIPE") fail(error, false);
    process.exit();
  });
  // An apply must not stop because nobody reads its progress.
  process.stderr.on("error", () => undefined);
}
