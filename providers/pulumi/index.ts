import "./require-engine";

export type { BrainOutput } from "../../lib/targets/host/report";
export { HorizonHost } from "./horizon-host";
export type { ConnectionArgs, HorizonHostArgs } from "./host-args";
export { HorizonDocker, type HorizonDockerArgs } from "./horizon-docker";
export { HorizonImages, type HorizonImagesArgs, type Images } from "./horizon-images";
export { HorizonKubernetes, type HorizonKubernetesArgs } from "./horizon-kubernetes";
export { HorizonFleet, type HorizonFleetArgs } from "./horizon-fleet";
export { BootData, type BootDataArgs } from "./boot-data";
export type { Access, Machine } from "../binding/boot";
export type { BuildProps } from "../binding/docker";
export type { Rotation } from "../binding/host";
