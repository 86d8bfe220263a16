import type { Fault } from "../model/faults";
import type { Model } from "../model/model";
import { type Placement, select, type Selector } from "../model/selection";
import { compile } from "./compile";
import type { HorizonInstall } from "./horizon-install";

/** What every binding takes, on every engine. */
export interface BindingProps<Value> {
  /** The declaration. It takes no further constructs afterwards. */
  readonly install: HorizonInstall;
  /**
   * The brains that run on this target.
   * @default those with a `BrainPod` where each brain gets a pod, and the others elsewhere
   */
  readonly brains?: Selector;
  /** The values of the declaration's `param(...)`. */
  readonly params?: Readonly<Record<string, Value>>;
  /** The values of the secrets that the declaration names. */
  readonly secrets?: Readonly<Record<string, Value>>;
  /**
   * A `.json` file to write the whole declaration to, at every preview or synth. Each command takes it in place of a
   * declaration. It holds the names of secrets and params, and none of their values.
   * @default no file is written
   */
  readonly modelFile?: string;
}

const sealed = new WeakMap<HorizonInstall, Model>();

/** The whole model. The install then takes no further constructs, so a fleet compiles it once. */
export function seal(install: HorizonInstall): Model {
  const whole = sealed.get(install) ?? compile(install);
  install.node.lock();
  sealed.set(install, whole);
  return whole;
}

/** The part of a declaration that one target gets. It adds to `faults`, which the caller refuses. */
export function bind(
  construct: string,
  { install, brains }: BindingProps<unknown>,
  placement: Placement,
  faults: Fault[],
): Model {
  return select(construct, seal(install), placement, brains, (found) => faults.push(...found));
}
