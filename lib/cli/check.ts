import type { Command } from "commander";
import { formatFault, refuseAny } from "../model/faults";
import { select } from "../model/selection";
import { warningsOf } from "../model/warnings";
import { checkPods } from "../targets/kubernetes/checks";
import { loadModel } from "./load";

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .description("validate a declaration")
    .argument("<file>", "the declaration")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExample:\n  horizon-iac check horizon.config.ts")
    .action(async (file: string, { json }: { json?: boolean }) => {
      const model = await loadModel(file);
      const ofPods = checkPods(select("Check", model, "pods"));
      refuseAny(ofPods.faults);
      const warnings = [...warningsOf(select("Check", model, "elsewhere")), ...ofPods.warnings];
      const counts = {
        brains: model.brains.length,
        grants: model.brains.flatMap(({ grants }) => grants).length,
        humans: model.humans.length,
      };
      if (json) return console.log(JSON.stringify({ install: model.id, ...counts, warnings, faults: [] }));
      for (const warning of warnings) console.error(`Warning: ${formatFault(warning)}`);
      console.log(`${file} is valid. Brains: ${counts.brains}, grants: ${counts.grants}, humans: ${counts.humans}.`);
    });
}
