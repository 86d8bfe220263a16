/** Where a value stands in its file, and where its parts do. */
export interface Spot {
  readonly place: string;
  readonly parts: ReadonlyMap<string | number, Spot>;
}

/** The spot at `path`, or the nearest one above it. */
export function spotAt(spot: Spot, ...path: (string | number)[]): Spot {
  const [key, ...rest] = path;
  const part = key === undefined ? undefined : spot.parts.get(key);
  return part ? spotAt(part, ...rest) : spot;
}

/** One step of a path as zod writes it: `[1]`, `["a-b"]` or `.name`. */
const STEP = /\[(0|[1-9]\d*|"(?:[^"\\\p{Cc}]|\\["\\])*")\]|[^.[]+/gu;

/** The place of a fault's field, such as `env.BUCKET` or `humans[1]`, or of the nearest value that holds it. */
export function placeOfField(spot: Spot, field: string): string {
  const path = [...field.matchAll(STEP)].map(([name, json]) => (json ? (JSON.parse(json) as string | number) : name));
  return spotAt(spot, ...path).place;
}
