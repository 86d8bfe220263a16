import type * as z from "zod/mini";
import { bind, type BindingProps } from "../../lib/constructs/bind";
import { alongWith, type Fault } from "../../lib/model/faults";
import type { Model } from "../../lib/model/model";
import { anything, parse, props } from "../../lib/model/parse";
import type { Placement } from "../../lib/model/selection";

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
    props({ install: anything, brains: anything, params: anything, secrets: anything, ...ownProps }),
    args,
    construct,
    faults,
  );
  return { model: alongWith(faults, () => bind(construct, args, placement, faults)), faults };
}

export function pick<Value>(
  names: readonly string[],
  values: Readonly<Record<string, Value>> = {},
): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, values[name] as Value]));
}
