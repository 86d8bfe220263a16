import { type Fault, quoted, refuseAny } from "../model/faults";
import type { Model } from "../model/model";
import { missingValues } from "../model/values";
import { compile } from "./compile";
import type { HorizonInstall } from "./horizon-install";

/** What every binding takes, on every engine. */
export interface BindingProps<Value> {
  readonly install: HorizonInstall;
  /**
   * The brains that run on this target.
   * @default all
   */
  readonly brains?: readonly string[] | ((name: string) => boolean);
  /** The values of the declaration's `param(...)`. */
  readonly params?: Readonly<Record<string, Value>>;
  /** The values of the secrets that the declaration names. */
  readonly secrets?: Readonly<Record<string, Value>>;
}

/** The part of a declaration that one target gets. The install then takes no further constructs. */
export function bind(construct: string, props: BindingProps<unknown>, otherFaults: readonly Fault[]): Model {
  const { install, brains: selector } = props;
  const whole = compile(install);
  install.node.lock();

  const declared = new Set(whole.brains.map(({ name }) => name));
  const unknown = typeof selector === "object" ? selector.filter((name) => !declared.has(name)) : [];
  const selects = typeof selector === "object" ? (name: string): boolean => selector.includes(name) : selector;
  const model = { ...whole, brains: whole.brains.filter(({ name }) => selects?.(name) ?? true) };
  refuseAny([
    ...otherFaults,
    ...unknown.map((name) => ({
      construct,
      field: "brains",
      problem: `${quoted(name)} is not declared`,
      fix: "correct the name",
    })),
    ...missingValues(model, props),
  ]);
  return model;
}
