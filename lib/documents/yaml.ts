import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, type Scalar } from "yaml";
import { GARBLED, isGarbled, readText } from "../files/text";
import { quoted, refuse } from "../model/faults";
import { resolveAliases, type Stop } from "./aliases";
import { Expectation } from "./expectation";
import type { Spot } from "./spots";
import { parseDocuments, type StopAt } from "./syntax";

export interface Reading<Value = unknown> {
  readonly value: Value;
  readonly spot: Spot;
}

type Entries = Map<string, Reading>;
const NO_PARTS = new Map<string, Spot>();

const sourceOf = (scalar: Scalar): string => scalar.source ?? String(scalar.value);
const isEmpty = (node: Node | null): boolean => !node || (isScalar(node) && node.value === null && !node.source);

/** Reads a YAML or JSON file that holds one map, spelling keys and choices as `schema` does. */
export function readYaml(construct: string, file: string, schema: object): Reading<Record<string, unknown>> {
  const lineCounter = new LineCounter();
  const placeAt = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${Math.max(line, 1)}:${col}`;
  };
  const placeOf = (node: Node): string => placeAt(node.range?.[0] ?? 0);
  const stopAt: StopAt = (offset, problem, fix) =>
    refuse({ construct, field: "content", problem, fix, place: placeAt(offset) });
  const stop: Stop = (node, problem, fix) => stopAt(node.range?.[0] ?? 0, problem, fix);

  const isJson = /\.json$/i.test(file);
  const documents = parseDocuments(readText(construct, file), isJson, lineCounter, stopAt);
  const [root, second] = documents.flatMap(({ contents }) => (isEmpty(contents) ? [] : [contents as Node]));
  if (!root) return stopAt(0, "is empty", "see the manual for its form");
  if (second) stop(second, "holds a second document", "keep one");
  if (!isMap(root)) stop(root, "is not a map of names to values", "see the manual for its form");

  const targets = resolveAliases(root, stop);
  const resolved = (node: unknown): Node | null => (isAlias(node) ? targets.get(node) : node) as Node | null;
  const textOf = (scalar: Scalar): string =>
    isGarbled(sourceOf(scalar)) ? stop(scalar, GARBLED.problem, GARBLED.fix) : sourceOf(scalar);

  function read(node: Node | null, expects: Expectation, place: string): Reading {
    if (isMap(node) || isSeq(node)) {
      const item = (one: unknown): Reading => read(resolved(one), expects.member, placeOf(one as Node));
      const parts = [...(isMap(node) ? entriesOf(node, expects) : node.items.map(item).entries())];
      const values = parts.map(([key, { value }]) => [key, value] as const);
      return {
        value: isMap(node) ? Object.fromEntries(values) : values.map(([, value]) => value),
        spot: { place, parts: new Map(parts.map(([key, { spot }]) => [key, spot])) },
      };
    }
    const spot = { place, parts: NO_PARTS };
    if (isScalar(node) && node.value !== null) return { value: expects.scalar(node.value, textOf(node)), spot };
    return { value: expects.isOnly("object") ? {} : expects.isOnly("array") ? [] : null, spot };
  }

  function entriesOf(map: Node, expects: Expectation): Entries {
    if (!isMap(map)) return stop(map, "<< takes only maps", "give the alias of a map");
    const own: Entries = new Map();
    const merged: Entries = new Map();
    for (const pair of map.items) {
      const [key, node] = [resolved(pair.key), resolved(pair.value)];
      if (!isScalar(key))
        return stop(key ?? map, "has a key that is not text", "put text that starts with { in quotes");
      const written = textOf(key);
      if (written === "<<" && key.type === "PLAIN") {
        for (const other of isSeq(node) ? node.items.map(resolved) : [node]) {
          for (const [name, reading] of entriesOf(other ?? key, expects))
            if (!merged.has(name)) merged.set(name, reading);
        }
        continue;
      }
      // A place to keep anchors.
      if (map === root && written.startsWith("x-")) continue;
      const prop = expects.prop(written);
      const name = prop?.name ?? written;
      if (name === "__proto__") stop(key, "__proto__ cannot be a key", "choose another name");
      const first = own.get(name);
      if (first) stop(key, `${quoted(written)} is a duplicate of the key at ${first.spot.place}`, "keep one");
      const reading = read(node, prop?.expects ?? expects.member, placeOf(key));
      // A prop that is null is not set, but a bare `pod:` is a pod with the defaults.
      const unset = prop && (reading.value === null || (isScalar(node) && node.value === null && !isEmpty(node)));
      own.set(name, unset ? { ...reading, value: undefined } : reading);
    }
    return new Map([...merged, ...own]);
  }

  return read(root, new Expectation(schema), placeOf(root)) as Reading<Record<string, unknown>>;
}
