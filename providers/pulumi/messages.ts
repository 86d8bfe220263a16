import * as pulumi from "@pulumi/pulumi";
import { type Fault, formatFault, isHorizonError } from "../../lib/model/faults";

/** Pulumi prints a RunError's message alone. */
export function withoutStackTrace<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw isHorizonError(error) ? new pulumi.RunError(error.message) : error;
  }
}

const shown = new Set<string>();

/** Each once, however many hosts it is true of. */
export function warn(warnings: readonly Fault[]): void {
  for (const text of warnings.map(formatFault).filter((one) => !shown.has(one))) {
    shown.add(text);
    void pulumi.log.warn(text);
  }
}
