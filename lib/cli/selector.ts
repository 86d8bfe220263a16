import type { Selector } from "../model/selection";

/** What `--brains` selects. */
export function selectorOf(names: string | undefined): Selector | undefined {
  if (names === "*") return () => true;
  return names
    ?.split(",")
    .map((name) => name.trim())
    .filter(Boolean);
}
