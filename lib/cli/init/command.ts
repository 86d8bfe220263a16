import { type Command, Option } from "commander";
import { nextSteps } from "./next-steps";
import { type Pair, PAIRS, requirePair, TARGETS } from "./pairs";
import { writeProject } from "./project";

function init(folder: string, { json, ...pair }: Pair & { json?: boolean }): void {
  requirePair(pair);
  const { created, extended } = writeProject(folder, pair);
  const next = nextSteps(folder, pair);
  if (json) return console.log(JSON.stringify({ version: 1, status: 0, ...pair, created, extended, next, faults: [] }));
  for (const file of created) console.log(`Wrote ${file}`);
  for (const file of extended) console.log(`Added to ${file}`);
  const edit = pair.target === "fleet" ? "list your hosts in inventory.yaml" : "with your own values for any examples";
  console.log(`\nNext, ${edit}:\n${next.map((step) => `  ${step}`).join("\n")}`);
}

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a new project; no file is overwritten")
    .argument("[dir]", "its folder", ".")
    .addOption(
      new Option("--engine <name>", "what deploys it; none is this CLI alone")
        .choices(Object.keys(PAIRS))
        .default("pulumi"),
    )
    .addOption(new Option("--target <name>", "where the brains run").choices(TARGETS).default("host"))
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExample:\n  horizon-iac init agents --engine cdktf --target docker")
    .action(init);
}
