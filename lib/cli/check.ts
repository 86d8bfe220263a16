import { Argument, type Command } from "commander";
import { readInventory } from "../documents/inventory";
import { DOCUMENT_KINDS, type DocumentKind, jsonSchemaOf } from "../documents/schemas";
import { planRollout } from "../fleet/rollout";
import { formatFault, label, quoted, refuseAny } from "../model/faults";
import type { Model } from "../model/model";
import { select } from "../model/selection";
import { warningsOf } from "../compiler/warnings";
import { policiesOf } from "../policy/tiers";
import { table } from "../targets/host/render/report-text";
import { checkPods } from "../targets/kubernetes/checks";
import { withDeclaration } from "./load";

interface CheckOptions {
  readonly inventory?: string;
  readonly json?: boolean;
}

function check(file: string, model: Model, { inventory, json }: CheckOptions): void {
  const ofPods = checkPods(select("Check", model, "pods"));
  refuseAny(ofPods.faults);
  const fleet = inventory === undefined ? undefined : readInventory(inventory);
  const hosts =
    fleet &&
    planRollout(label("Inventory", `${inventory}`), model, fleet.hosts)
      .flat()
      .map(({ host: { place, ...host }, brains }) => ({ ...host, brains: host.retire ? [] : brains }));
  const warnings = [...warningsOf(select("Check", model, "elsewhere")), ...ofPods.warnings, ...(fleet?.warnings ?? [])];
  const counts = {
    brains: model.brains.length,
    grants: model.brains.flatMap(({ grants }) => grants).length,
    humans: model.humans.length,
  };
  // A pod has no way out but what it is given.
  const open = model.brains.filter(({ egress, pod }) => egress === undefined && !pod).map(({ name }) => name);
  const shown = `${open.slice(0, 10).join(", ")}${open.length > 10 ? ` and ${open.length - 10} more` : ""}`;
  const notices =
    open.length > 0 ? [`egress is not set for ${shown}, so the OS's default applies: any destination.`] : [];
  const debt = policiesOf(model).flatMap(({ id, upgradePath }) =>
    upgradePath === undefined ? [] : [{ id, upgradePath }],
  );
  if (json)
    return console.log(JSON.stringify({ install: model.id, ...counts, hosts, notices, debt, warnings, faults: [] }));
  for (const warning of warnings) console.error(`Warning: ${formatFault(warning)}`);
  for (const notice of notices) console.log(`Note: ${notice}`);
  for (const { id, upgradePath } of debt) console.log(`Debt: ${label("Policy", id)}, until: ${quoted(upgradePath)}`);
  const rows = hosts?.map(({ name, retire, brains }) => [name, retire ? "(retired)" : brains.join(", ") || "(none)"]);
  if (rows) console.log(table([["HOST", "BRAINS"], ...rows]).join("\n"));
  console.log(`${file} is valid. Brains: ${counts.brains}, grants: ${counts.grants}, humans: ${counts.humans}.`);
}

export function addCheckCommands(program: Command): void {
  program
    .command("check")
    .description("validate a declaration")
    .argument("<file>", "the declaration: TypeScript, JavaScript, YAML or JSON")
    .option("--inventory <file>", "validate a fleet's inventory too, and list each host's brains")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExample:\n  horizon-iac check horizon.config.ts")
    .action((file: string, options: CheckOptions) => withDeclaration(file, (model) => check(file, model, options)));

  program
    .command("schema")
    .description("print a JSON Schema for editors")
    .addArgument(new Argument("[kind]").choices(DOCUMENT_KINDS).default("declaration"))
    .addHelpText("after", "\nExample:\n  horizon-iac schema inventory > inventory.schema.json")
    .action((kind: DocumentKind) => console.log(JSON.stringify(jsonSchemaOf(kind), null, 2)));
}
