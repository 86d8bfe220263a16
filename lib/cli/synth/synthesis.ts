import type { Fault } from "../../model/faults";
import type { Model } from "../../model/model";
import { type Placement, select } from "../../model/selection";
import type { Artifact } from "../../targets/artifact";
import { readValueMap } from "../../files/value-file";
import { selectorOf } from "../selector";
import { CONSTRUCT, type SynthOptions } from "./options";

export interface Synthesis {
  readonly model: Model;
  readonly artifacts: Artifact[];
  readonly warnings: Fault[];
  /** What the user does next. */
  readonly notices: string[];
}

export function selected(whole: Model, placement: Placement, { brains }: SynthOptions): Model {
  return select(CONSTRUCT, whole, placement, selectorOf(brains));
}

export const paramsOf = ({ params }: SynthOptions): Record<string, string> =>
  params === undefined ? {} : readValueMap("--params", params);
