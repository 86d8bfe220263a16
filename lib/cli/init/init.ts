import { print, printJson } from "../output";
import { nextSteps } from "./next-steps";
import { type Pair, requirePair } from "./pairs";
import { writeProject } from "./project";

export function init(folder: string, { json, ...pair }: Pair & { json?: boolean }): void {
  requirePair(pair);
  const { created, extended } = writeProject(folder, pair);
  const next = nextSteps(folder, pair);
  if (json) return printJson({ ...pair, created, extended, next });
  for (const file of created) print(`Wrote ${file}`);
  for (const file of extended) print(`Added to ${file}`);
  const edit =
    pair.target === "fleet" ? "with your own hosts in inventory.yaml" : "with your own values in place of the examples";
  print(`\nNext, ${edit}:\n${next.map((step) => `  ${step}`).join("\n")}`);
}
