import type * as Package from "cdktf";
import { requirePeer } from "../binding/peers";
import { adapterFor } from "./adapter";

const adapter = adapterFor(requirePeer<typeof Package>("horizon-iac/cdktf", "cdktf"));

export class HorizonHost extends adapter.HorizonHost {}
export class HorizonFleet extends adapter.HorizonFleet {}
export class HorizonDocker extends adapter.HorizonDocker {}
export class HorizonImages extends adapter.HorizonImages {}
export class HorizonKubernetes extends adapter.HorizonKubernetes {}
export class BootData extends adapter.BootData {}
export type * from "./props";
