import { type Command, Option } from "commander";
import { diffAccess } from "../review/diff";
import { diffAsMarkdown, diffAsText } from "../review/diff-text";
import { EXIT } from "../targets/host/report";
import { loadModel } from "./load";

interface DiffOptions {
  readonly format: "text" | "json" | "markdown";
  readonly json?: boolean;
}

async function diff(oldFile: string, newFile: string, { format, json }: DiffOptions): Promise<void> {
  const old = oldFile === "/dev/null" ? undefined : await loadModel(oldFile);
  const changes = diffAccess(old, await loadModel(newFile));
  const widens = changes.some(({ effect }) => effect === "widens");
  const status = widens ? EXIT.pending : EXIT.clean;
  process.exitCode = status;
  if (json || format === "json") console.log(JSON.stringify({ version: 1, status, widens, changes, faults: [] }));
  else process.stdout.write(format === "markdown" ? diffAsMarkdown(changes) : diffAsText(changes));
}

export function addDiffCommand(program: Command): void {
  program
    .command("diff")
    .description("show the access that a change widens or narrows; widening exits 2")
    .argument("<old>", "the declaration before the change, or /dev/null for none")
    .argument("<new>", "the declaration after it")
    .addOption(new Option("--format <name>", "how to print it").choices(["text", "json", "markdown"]).default("text"))
    .addOption(new Option("--json", "the same as --format json").conflicts("format"))
    .addHelpText("after", "\nExample:\n  horizon-iac diff ../main/horizon.yaml horizon.yaml --format markdown")
    .action(diff);
}
