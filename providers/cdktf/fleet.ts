import { Construct } from "constructs";
import { label } from "../../lib/model/faults";
import { anything } from "../../lib/model/parse";
import { bindFleet, type FleetProps } from "../binding/fleet";
import { Blocks } from "./blocks";
import type { Dependable, Engine, Flag, Value } from "./engine";
import { HostConstruct, type LifecycleProps } from "./host";
import { requirePlain, withValueMaps } from "./values";

export interface HorizonFleetProps extends FleetProps<Value, string, number, Flag>, LifecycleProps {}

/** A `HorizonHost` for each host of an inventory. Each wave depends on the one before, so a failed proof stops the rest. */
export class FleetConstruct extends Construct {
  /** By their names in the inventory. */
  readonly hosts: Readonly<Record<string, Dependable>>;

  constructor(engine: Engine, scope: Construct, id: string, props: HorizonFleetProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("HorizonFleet", id));
    requirePlain(blocks, props, "inventory", "batchSize", "connection");
    const own = { dependsOn: anything, showDrift: anything, retainOnDelete: anything };
    const { waves, warnings } = bindFleet(blocks.construct, withValueMaps(blocks, props), own);
    blocks.warn(warnings);

    const { showDrift, retainOnDelete } = props;
    const hosts: [string, Dependable][] = [];
    let { dependsOn } = props;
    for (const wave of waves) {
      const shared = { showDrift, retainOnDelete, dependsOn };
      dependsOn = wave.map(({ name, args }) => {
        const host = new HostConstruct(engine, this, name, { ...args, ...shared });
        hosts.push([name, host]);
        return host;
      });
    }
    this.hosts = Object.fromEntries(hosts);
  }
}
