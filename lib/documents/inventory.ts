import * as z from "zod/mini";
import { hostFields, hostName, type InventoryHost } from "../fleet/inventory";
import { checkHostCount } from "../fleet/rollout";
import { withoutUndefined } from "../model/collections";
import { type Fault, label, refuse, refuseAny } from "../model/faults";
import { anything, parse, props } from "../model/parse";
import type { HostEntries } from "./host-entries";
import { readHostRows } from "./inventory-csv";
import { heading, jsonSchemaOf } from "./schemas";
import { namedEntries } from "./sections";
import { placeOfField, type Spot, spotAt } from "./spots";
import { readYaml } from "./yaml";

const hostProps = props(hostFields);

/** Runs `check`, and gives the faults that it finds their places below `spot`. */
function below<T>(spot: Spot, faults: Fault[], check: (found: Fault[]) => T): T {
  const found: Fault[] = [];
  const result = check(found);
  for (const fault of found) faults.push({ ...fault, place: placeOfField(spot, fault.field) });
  return result;
}

function readHostMap(construct: string, file: string, faults: Fault[]): HostEntries {
  const { value, spot } = readYaml(construct, file, jsonSchemaOf("inventory"));
  return below(spot, faults, (found) => ({
    defaults: parse(props({ ...heading, defaults: z.optional(hostProps), hosts: anything }), value, construct, found)
      ?.defaults,
    entries: namedEntries(value.hosts, construct, "hosts", found).map(([name, fields]) => ({
      name,
      fields,
      spot: spotAt(spot, "hosts", name),
    })),
    warnings: [],
  }));
}

export function readInventory(file: string): { hosts: InventoryHost[]; warnings: readonly Fault[] } {
  const [construct, faults]: [string, Fault[]] = [label("Inventory", file), []];
  if (!/\.(ya?ml|json|csv|tsv|txt)$/i.test(file))
    refuse({ construct, field: "file", problem: "is not YAML, JSON or CSV", fix: "save it as .yaml, .json or .csv" });
  const read = /\.(ya?ml|json)$/i.test(file) ? readHostMap : readHostRows;
  const { entries, defaults, warnings } = read(construct, file, faults);
  refuseAny(faults);
  checkHostCount(construct, entries.length);

  const hosts = entries.map(({ name, fields, spot }): InventoryHost => {
    const own = below(spot, faults, (found) => {
      parse(hostName, name, label("Host", name), found, "name");
      return parse(hostProps, fields, label("Host", name), found);
    });
    const set = withoutUndefined(own ?? {});
    return { name, ...defaults, ...set, params: { ...defaults?.params, ...own?.params }, place: spot.place };
  });
  refuseAny(faults);
  return { hosts, warnings };
}

/** Reads an inventory in YAML, JSON or CSV. */
export function loadInventory(file: string): InventoryHost[] {
  return readInventory(file).hosts;
}
