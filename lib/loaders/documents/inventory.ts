import * as z from "zod/mini";
import { withoutUndefined } from "../../core/collections";
import { type Fault, label, refuseAny, refuser } from "../../core/faults";
import { anything, parse, props } from "../../core/parse";
import { hostFields, hostName, type InventoryHost } from "../../fleet/inventory";
import { checkHostCount } from "../../fleet/rollout";
import { locationAt, placeOfField, readYaml, type SourceLocation } from "../yaml/read";
import { type HostEntries, readHostRows } from "./inventory-csv";
import { heading, builtSchemaOf, namedEntries } from "./schemas";

const hostProps = props(hostFields);

/** Runs `check`, and adds file positions to its faults, looking their fields up in `location`. */
function withLocations<T>(location: SourceLocation, faults: Fault[], check: (found: Fault[]) => T): T {
  const found: Fault[] = [];
  const result = check(found);
  for (const fault of found) faults.push({ ...fault, place: placeOfField(location, fault.field) });
  return result;
}

function readHostMap(construct: string, file: string, faults: Fault[]): HostEntries {
  const { value, location } = readYaml(construct, file, builtSchemaOf("inventory"));
  return withLocations(location, faults, (found) => ({
    defaults: parse(props({ ...heading, defaults: z.optional(hostProps), hosts: anything }), value, construct, found)
      ?.defaults,
    entries: namedEntries(value.hosts, construct, "hosts", found).map(([name, fields]) => ({
      name,
      fields,
      location: locationAt(location, "hosts", name),
    })),
    warnings: [],
  }));
}

export function readInventory(file: string): { hosts: InventoryHost[]; warnings: readonly Fault[] } {
  const [construct, faults]: [string, Fault[]] = [label("Inventory", file), []];
  if (!/\.(ya?ml|json|csv|tsv|txt)$/i.test(file))
    refuser("file", construct, "file")("is not YAML, JSON or CSV", "save it as .yaml, .json or .csv");
  const read = /\.(ya?ml|json)$/i.test(file) ? readHostMap : readHostRows;
  const { entries, defaults, warnings } = read(construct, file, faults);
  refuseAny(faults);
  checkHostCount(construct, entries.length);

  const hosts = entries.map(({ name, fields, location }): InventoryHost => {
    const own = withLocations(location, faults, (found) => {
      parse(hostName, name, label("Host", name), found, "name");
      return parse(hostProps, fields, label("Host", name), found);
    });
    const set = withoutUndefined(own ?? {});
    return { name, ...defaults, ...set, params: { ...defaults?.params, ...own?.params }, place: location.place };
  });
  refuseAny(faults);
  return { hosts, warnings };
}

/** Reads an inventory in YAML, JSON or CSV. */
export function loadInventory(file: string): InventoryHost[] {
  return readInventory(file).hosts;
}
