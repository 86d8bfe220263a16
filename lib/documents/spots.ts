import { toDotPath } from "zod/v4/core";

/** Where a value stands in its file, and where its parts do. */
export interface Spot {
  readonly place: string;
  readonly parts: ReadonlyMap<string | number, Spot>;
}

/** The spot at `path`, or the nearest one above it. */
export function spotAt(spot: Spot, ...path: (string | number)[]): Spot {
  return path.reduce((outer, key) => outer.parts.get(key) ?? outer, spot);
}

/** The place of a fault's field, such as `env.BUCKET` or `humans[1]`, or of the nearest value that holds it. */
export function placeOfField(spot: Spot, field: string, path: (string | number)[] = []): string {
  for (const [key, part] of spot.parts) {
    const prefix = toDotPath([...path, key]);
    if (field.startsWith(prefix) && /^([.[]|$)/.test(field.slice(prefix.length)))
      return placeOfField(part, field, [...path, key]);
  }
  return spot.place;
}
