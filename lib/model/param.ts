/** A value that the binding supplies, such as the output of another resource. */
export interface Param {
  readonly param: string;
}

/** Refers to the entry `name` of the binding's `params`. */
export function param(name: string): Param {
  return { param: name };
}
