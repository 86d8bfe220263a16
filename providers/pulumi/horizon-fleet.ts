import * as pulumi from "@pulumi/pulumi";
import { label } from "../../lib/model/faults";
import { bindFleet, type FleetProps } from "../binding/fleet";
import { HorizonHost } from "./horizon-host";
import { warn, withoutStackTrace } from "./messages";

export type HorizonFleetArgs = FleetProps<
  pulumi.Input<string | number | boolean>,
  pulumi.Input<string>,
  pulumi.Input<number>,
  boolean
>;

/** A `HorizonHost` for each host of an inventory. Each wave depends on the one before, so a failed proof stops the rest. */
export class HorizonFleet extends pulumi.ComponentResource {
  /** By their names in the inventory. */
  readonly hosts: Readonly<Record<string, HorizonHost>>;
  /** Each host's result, by name. */
  readonly report: pulumi.Output<Record<string, string>>;

  constructor(name: string, args: HorizonFleetArgs, opts?: pulumi.ComponentResourceOptions) {
    const { waves, warnings } = withoutStackTrace(() => bindFleet(label("HorizonFleet", name), args));
    warn(warnings);
    super("horizon-iac:index:HorizonFleet", name, {}, opts);

    const hosts: [string, HorizonHost][] = [];
    let dependsOn = opts?.dependsOn;
    for (const wave of waves) {
      const options = { parent: this, dependsOn };
      dependsOn = wave.map((member) => {
        const host = new HorizonHost(`${name}-${member.name}`, member.args, options);
        hosts.push([member.name, host]);
        return host;
      });
    }
    this.hosts = Object.fromEntries(hosts);
    this.report = pulumi.output(Object.fromEntries(hosts.map(([one, { result }]) => [one, result])));
    this.registerOutputs({ report: this.report });
  }
}
