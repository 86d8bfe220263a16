import { isRecord, own } from "../model/collections";
import type { Fault } from "../model/faults";
import { anything, parse, props } from "../model/parse";

export type Section = Record<string, unknown>;

/** The entries of a map that users fill with names. */
export function namedEntries(value: unknown, construct: string, field: string, faults: Fault[]): [string, unknown][] {
  if (value === undefined || isRecord(value)) return Object.entries(value ?? {});
  faults.push({ construct, field, problem: "is not a map", fix: "write each as NAME: with its props below it" });
  return [];
}

/** A map with only these keys. Any other is a fault, and is left out so that the rest can still be checked. */
export function knownKeys(keys: readonly string[], value: unknown, construct: string, faults: Fault[]): Section {
  parse(props(Object.fromEntries(keys.map((key) => [key, anything]))), value, construct, faults);
  const given = isRecord(value) ? value : {};
  return Object.fromEntries(keys.flatMap((key) => (own(given, key) === undefined ? [] : [[key, given[key]]])));
}
