import type * as Package from "cdktn";
import { requirePeer } from "../binding/peers";
import { adapterFor } from "./adapter";

const adapter = adapterFor(requirePeer<typeof Package>("horizon-iac/cdktn", "cdktn"));

export class HorizonHost extends adapter.HorizonHost {}
export class HorizonFleet extends adapter.HorizonFleet {}
export class HorizonDocker extends adapter.HorizonDocker {}
export class HorizonImages extends adapter.HorizonImages {}
export class HorizonKubernetes extends adapter.HorizonKubernetes {}
export class BootData extends adapter.BootData {}
export type * from "./props";
