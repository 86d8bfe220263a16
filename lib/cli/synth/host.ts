import type { Model } from "../../model/model";
import { synthHost } from "../../targets/host/synth";
import type { SynthOptions } from "./options";
import { selected, type Synthesis } from "./synthesis";

export function forHost(whole: Model, options: SynthOptions): Synthesis {
  const model = selected(whole, "elsewhere", options);
  return { model, artifacts: synthHost(model), warnings: [], notices: [] };
}
