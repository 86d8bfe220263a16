import * as z from "zod/mini";
import { normalEgress, parseEgress } from "./destinations";
import type { Flaw } from "./faults";
import * as field from "./fields";
import { LIMITS } from "./limits";
import { withUnixLines } from "./lines";
import { must, mustQuietly, props } from "./parse";
import { isPlainPath, METHODS, parseUpstream } from "./urls";

/** A check by a parser that knows what is wrong. A URL may hold a credential, so the value is not repeated. */
function parses(parse: (text: string) => object | Flaw): z.core.$ZodCheck<string> {
  return z.check<string>(({ value, issues }) => {
    const parsed = parse(value);
    if ("problem" in parsed)
      issues.push({
        code: "custom",
        input: value,
        params: { ...parsed, quiet: value.includes("@") || value.includes("?") },
      });
  });
}

const orParam = <Text extends z.ZodMiniType>(text: Text): z.ZodMiniUnion<readonly [Text, typeof field.param]> =>
  z.union([text, field.param], { error: 'give text or param("name")' });

export const egressEntry = field.text.check(parses(parseEgress), z.overwrite(normalEgress));
export const egress = z.optional(z.array(orParam(egressEntry)).check(z.maxLength(LIMITS.entries)));

export const apiName = z
  .string()
  .check(
    must(
      (name) => /^[a-z][a-z0-9_-]{0,31}$/.test(name),
      "is not a grant's name",
      "use up to 32 lower-case letters, digits, _ and -",
    ),
  );

const header = z.string().check(
  z.toLowerCase(),
  must((name) => /^[a-z][a-z0-9_-]{0,63}$/.test(name), "is not a header's name", "use letters, digits and -"),
  must(
    (name) => !/^(host|connection|upgrade|content-length|transfer-encoding|te)$/.test(name),
    "cannot carry a key",
    "name the API's own header",
  ),
);

const some = <Item extends z.ZodMiniType>(item: Item): z.ZodMiniOptional<z.ZodMiniArray<Item>> =>
  z.optional(z.array(item).check(z.minLength(1), z.maxLength(LIMITS.entries)));

const method = z.string().check(
  z.toUpperCase(),
  must(
    (name) => (METHODS as readonly string[]).includes(name),
    "is not a method that can be granted",
    `use ${METHODS.join(", ")}`,
  ),
);

const certificates = field.text.check(
  z.overwrite(withUnixLines),
  mustQuietly(
    (pem) => pem.includes("-----BEGIN CERTIFICATE-----") && !pem.includes("PRIVATE KEY"),
    "is not a certificate",
    "give the text of the authority's PEM file, with no key",
  ),
);

export const apiProps = props({
  secret: field.identifier,
  reason: field.sentence,
  preset: z.optional(z.enum(["anthropic", "openai", "github"])),
  upstream: z.optional(orParam(field.text.check(parses(parseUpstream)))),
  ca: z.optional(certificates),
  header: z.optional(header),
  valuePrefix: z.optional(
    z.string().check(must((text) => /^[ -~]{0,64}$/.test(text), "cannot stand in a header", 'write it as "Bearer "')),
  ),
  methods: some(method),
  paths: some(
    field.path.check(must(isPlainPath, "is not a path prefix", 'write it as "/v1/messages", with no * and no query')),
  ),
  requestsPerMinute: z.optional(z.int().check(z.minimum(1), z.maximum(1_000_000))),
  port: z.optional(z.int().check(z.minimum(1024), z.maximum(60_999))),
  urlVariable: z.optional(field.variableName),
  tokenVariable: z.optional(field.variableName),
});
