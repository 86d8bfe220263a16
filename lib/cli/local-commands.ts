import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { formatFault } from "../model/faults";
import { warningsOf } from "../model/warnings";
import { synthHost } from "../targets/host/synth";
import { loadModel } from "./load";

/** The commands that need no host. */
export function addLocalCommands(program: Command): void {
  program
    .command("check")
    .description("validate a declaration")
    .argument("<file>", "the declaration")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExample:\n  horizon-iac check horizon.config.ts")
    .action(async (file: string, { json }: { json?: boolean }) => {
      const model = await loadModel(file);
      const warnings = warningsOf(model);
      const counts = {
        brains: model.brains.length,
        grants: model.brains.flatMap(({ grants }) => grants).length,
        humans: model.humans.length,
      };
      if (json) return console.log(JSON.stringify({ install: model.id, ...counts, warnings, faults: [] }));
      for (const warning of warnings) console.error(`Warning: ${formatFault(warning)}`);
      console.log(`${file} is valid. Brains: ${counts.brains}, grants: ${counts.grants}, humans: ${counts.humans}.`);
    });

  program
    .command("synth")
    .description("compile a declaration into the files of a target")
    .argument("<file>", "the declaration")
    .addOption(new Option("--target <name>", "what to compile for").choices(["host"]).makeOptionMandatory())
    .requiredOption("--out <dir>", "where to write")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExample:\n  horizon-iac synth horizon.config.ts --target host --out build")
    .action(async (file: string, { out, json }: { out: string; json?: boolean }) => {
      const artifacts = synthHost(await loadModel(file));
      mkdirSync(out, { recursive: true });
      const files = artifacts.map(({ name, content, mode }) => {
        writeFileSync(join(out, name), content);
        chmodSync(join(out, name), mode);
        return join(out, name);
      });
      console.log(json ? JSON.stringify({ files, faults: [] }) : files.join("\n"));
    });
}
