#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { type Fault, formatFault, isHorizonError, label } from "../model/faults";
import { EXIT } from "../targets/host/report";
import { addCheckCommands } from "./check";
import { addContextCommand } from "./context";
import { addDiffCommand } from "./diff";
import { addExplainCommand } from "./explain";
import { addHostCommands } from "./host-commands";
import { addInitCommand } from "./init/command";
import { addLongTaskCommands } from "./long-tasks";
import { addOperatorCommands } from "./operator-commands";
import { addReportCommand } from "./report";
import { addSynthCommand } from "./synth";
import { addTeamsCommand } from "./teams";

function faultsOf(error: unknown): readonly Fault[] {
  if (isHorizonError(error)) return error.faults;
  const { path, code } = error as NodeJS.ErrnoException;
  if (path === undefined) throw error;
  return [
    {
      construct: label("File", path),
      field: "path",
      problem: `cannot be used (${code})`,
      fix: "check the path and its permissions",
    },
  ];
}

const { version } = JSON.parse(readFileSync(require.resolve("horizon-iac/package.json"), "utf8")) as {
  version: string;
};
const program = new Command("horizon-iac")
  .description("Declare AI agents as isolated OS accounts, and prove the isolation.")
  .version(version)
  .addHelpText("after", "\nExit status: 0 clean, 2 changes pending or a rule violated, 1 error.");
addInitCommand(program);
addCheckCommands(program);
addExplainCommand(program);
addDiffCommand(program);
addReportCommand(program);
addContextCommand(program);
addTeamsCommand(program);
addSynthCommand(program);
addHostCommands(program);
addOperatorCommands(program);
addLongTaskCommands(program);

program.parseAsync().catch((error: unknown) => {
  const faults = faultsOf(error);
  if (process.argv.includes("--json")) console.log(JSON.stringify({ status: EXIT.error, faults }));
  else for (const fault of faults) console.error(`Error: ${formatFault(fault)}`);
  process.exitCode = EXIT.error;
});
