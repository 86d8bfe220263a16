import * as z from "zod/mini";
import { bind, type BindingProps, seal } from "../../lib/constructs/bind";
import { alongWith, type Fault } from "../../lib/model/faults";
import { text } from "../../lib/model/fields";
import type { Model } from "../../lib/model/model";
import { anything, must, parse, props } from "../../lib/model/parse";
import type { Placement } from "../../lib/model/selection";
import { writeModelFile } from "../../lib/documents/model-file";

const modelFile = z.optional(
  text.check(must((file) => /\.json$/i.test(file), "is not a JSON file's name", 'write it as "horizon.model.json"')),
);

export interface Bound {
  readonly model: Model;
  /** The faults found so far, which the caller adds to and then refuses. */
  readonly faults: Fault[];
}

/** Checks the names of a binding's props, and selects its part of the declaration. */
export function bindProps(
  construct: string,
  args: BindingProps<unknown>,
  ownProps: z.core.$ZodLooseShape,
  placement: Placement,
): Bound {
  const faults: Fault[] = [];
  parse(
    props({ install: anything, brains: anything, params: anything, secrets: anything, modelFile, ...ownProps }),
    args,
    construct,
    faults,
  );
  const model = alongWith(faults, () => bind(construct, args, placement, faults));
  if (args.modelFile !== undefined && faults.length === 0)
    faults.push(...writeModelFile(construct, args.modelFile, seal(args.install)));
  return { model, faults };
}

export function pick<Value>(
  names: readonly string[],
  values: Readonly<Record<string, Value>> = {},
): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, values[name] as Value]));
}
