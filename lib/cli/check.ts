import { readInventory } from "../documents/inventory";
import { planRollout } from "../fleet/rollout";
import { label, quoted, refuseAny } from "../model/faults";
import type { Model } from "../model/model";
import { select } from "../model/selection";
import { warningsOf } from "../compiler/warnings";
import { policiesOf } from "../policy/tiers";
import { table } from "../targets/host/render/report-text";
import { checkPods } from "../targets/kubernetes/checks";
import { withDeclaration } from "./load";
import { print, printJson, printWarnings } from "./output";

interface CheckOptions {
  readonly inventory?: string;
  readonly json?: boolean;
}

function checkModel(file: string, model: Model, { inventory, json }: CheckOptions): void {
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
  if (json) return printJson({ install: model.id, ...counts, hosts, notices, debt, warnings });
  printWarnings(warnings);
  for (const notice of notices) print(`Note: ${notice}`);
  for (const { id, upgradePath } of debt) print(`Debt: ${label("Policy", id)}, until: ${quoted(upgradePath)}`);
  const rows = hosts?.map(({ name, retire, brains }) => [name, retire ? "(retired)" : brains.join(", ") || "(none)"]);
  if (rows) print(table([["HOST", "BRAINS"], ...rows]).join("\n"));
  print(`${file} is valid. Brains: ${counts.brains}, grants: ${counts.grants}, humans: ${counts.humans}.`);
}

export function check(file: string, options: CheckOptions): Promise<void> {
  return withDeclaration(file, (model) => checkModel(file, model, options));
}
