import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { yamlArtifact } from "../../lib/targets/yaml-artifact";

const render = (value: unknown) => yamlArtifact("a.yaml", "", [value]).content;

const MISREAD = [
  ...["y", "N", "No", "ON", "off", "True", "null", "~", "", "<<", "=", "1_000", "0o7", "0777", "0x1F", "1e3", "1:20"],
  ...[".inf", ".NaN", "2001-01-01", "1-2", "---", "...", "- a", "a: b", "a #b", "a\n", " a", "&a", "*a", "!!a", "? a"],
  ...["\0", "\x7f", "\x85", "\u2028", "\ufeff", "\uffff", "😀", "a".repeat(2000)],
];

test.each(["1.1", "1.2"] as const)("any text stays that text in YAML %s, as a key and as a value", (version) => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[\w./-]{1,6}$/));
  const property = fc.property(text, (one) => {
    const value = { [one]: [one, { [one]: one }] };
    expect(render(value)).not.toMatch(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/);
    expect(parse(render(value), { version })).toEqual(value);
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 20261), examples: MISREAD.map((one) => [one]) });
});

test("what a patch may add is written as JSON would have it", () => {
  const shared = { list: [undefined, null, 0.5, false, [], {}], unset: undefined };
  const value = { date: new Date(0), one: shared, two: shared, empty: { unset: undefined } };
  expect(parse(render(value), { version: "1.1", maxAliasCount: 0 })).toEqual(JSON.parse(JSON.stringify(value)));
});
