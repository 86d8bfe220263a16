import type { JSONSchema } from "zod/v4/core";
import { groupBy } from "../model/collections";
import { booleanOf, folded } from "./spelling";

type Shape = JSONSchema.JSONSchema;

function alternativesOf(shape: unknown): Shape[] {
  if (typeof shape !== "object" || shape === null) return [];
  return (shape as Shape).anyOf?.flatMap(alternativesOf) ?? [shape as Shape];
}

/** What a JSON Schema wants at one spot. It settles how to read what people type, and validates nothing. */
export class Expectation {
  private readonly shapes: Shape[];
  private readonly types: Set<unknown>;
  private known?: Map<string, { name: string; expects: Expectation }>;
  private others?: Expectation;

  constructor(...shapes: unknown[]) {
    this.shapes = shapes.flatMap(alternativesOf);
    this.types = new Set(this.shapes.flatMap(({ type }) => type));
  }

  isOnly(type: "object" | "array"): boolean {
    return this.types.size === 1 && this.types.has(type);
  }

  /** The prop that a key means, however it is spelt. Where users choose the keys, only the exact spelling counts. */
  prop(key: string): { name: string; expects: Expectation } | undefined {
    const declared = (): [string, unknown][] =>
      this.shapes.flatMap(({ properties = {} }) => Object.entries(properties));
    this.known ??= new Map(
      [...groupBy(declared(), ([name]) => name)].map(([name, all]) => [
        folded(name),
        { name, expects: new Expectation(...all.map(([, shape]) => shape)) },
      ]),
    );
    const prop = this.known.get(folded(key));
    return prop?.name === key || !this.shapes.some((shape) => shape.additionalProperties) ? prop : undefined;
  }

  /** For the items of a list, and the entries of a map. */
  get member(): Expectation {
    return (this.others ??= new Expectation(...this.shapes.flatMap((one) => [one.items, one.additionalProperties])));
  }

  /** `source` is the scalar as typed, so that `ref: 1.10` keeps its zero. */
  scalar(value: unknown, source: string): unknown {
    if (typeof value !== "string" && this.types.has(typeof value)) return value;
    if (this.types.has("string")) {
      const choices = this.shapes.flatMap((shape) => shape.enum ?? shape.const ?? []);
      return choices.find((choice) => String(choice).toLowerCase() === source.toLowerCase()) ?? source;
    }
    if (this.types.has("boolean")) return booleanOf(source) ?? value;
    const wantsNumber = this.types.has("number") || this.types.has("integer");
    return wantsNumber && /^\d+(\.\d+)?$/.test(source) ? Number(source) : value;
  }
}
