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

export function warn(warnings: readonly Fault[]): void {
  for (const warning of warnings) void pulumi.log.warn(formatFault(warning));
}
