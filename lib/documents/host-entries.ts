import type { InventoryHost } from "../fleet/inventory";
import type { Fault } from "../model/faults";
import type { Spot } from "./spots";

/** A host as its file has it. */
export interface HostEntry {
  readonly name: string;
  readonly fields: unknown;
  readonly spot: Spot;
}

export interface HostEntries {
  readonly entries: readonly HostEntry[];
  readonly defaults?: Omit<InventoryHost, "name">;
  readonly warnings: readonly Fault[];
}
