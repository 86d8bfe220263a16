export type { BrainOutput } from "../../lib/targets/host/report";
export { HorizonHost } from "./horizon-host";
export type { ConnectionArgs, HorizonHostArgs } from "./host-args";
