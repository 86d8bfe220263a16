import { label } from "../../lib/model/faults";
import type { Values } from "../../lib/model/model";
import type { Report } from "../../lib/targets/host/report";

export interface HostState extends Partial<Values>, Record<string, unknown> {
  readonly name: string;
  readonly connection?: unknown;
  readonly flags: string[];
  readonly retire?: boolean;
  readonly rotateHostKey?: unknown;
  readonly brains?: Report["brains"];
  readonly result?: string;
  /** What the last refresh found. Anything here makes the next `up` an update. */
  readonly drift?: string[];
}

export function inputsOf({ brains, drift, result, ...inputs }: HostState): HostState {
  return inputs;
}

export const labelOf = ({ name }: HostState): string => label("HorizonHost", name);
