import { dump, FAILSAFE_SCHEMA, Type } from "js-yaml";
import { BRAND } from "../core/layout";
import { type Artifact, textArtifact } from "./artifact";

/** Marks a value, since js-yaml gives a type both the keys and the values. */
class Scalar {
  constructor(readonly value: unknown) {}
}

/** Kubernetes reads YAML 1.1, where a bare `no` is false and a bare `1_0` is ten. */
const BARE_KEY = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:\d+-\.?)?[a-z][\w./-]*$/i;

/** YAML parsers refuse these, or take them for line breaks, and JSON does not escape them. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON's quoting means the same to every parser, and is several times faster than js-yaml's own. */
const asJson = (value: unknown): string =>
  JSON.stringify(value).replace(UNSAFE_IN_YAML, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);

const isCollection = (value: unknown): boolean => typeof value === "object" && value !== null && typeof (value as Partial<Date>).toJSON !== "function";

const OPTIONS = {
  noRefs: true,
  maxDepth: Infinity,
  maxOutputLength: Infinity,
  replacer: (_: string, value: unknown) => (value === undefined || isCollection(value) ? value : new Scalar(value)),
  schema: FAILSAFE_SCHEMA.extend({
    implicit: [
      new Type("key", {
        kind: "scalar",
        predicate: (key) => typeof key === "string",
        represent: (key: unknown) => (BARE_KEY.test(key as string) ? key : asJson(key)),
      }),
      new Type("value", { kind: "scalar", instanceOf: Scalar, represent: (one) => asJson((one as Scalar).value) }),
    ],
  }),
};

export function yamlArtifact(name: string, comment: string, documents: readonly unknown[]): Artifact {
  const body = documents.map((document) => dump(document, OPTIONS)).join("---\n");
  return textArtifact(name, `${`${BRAND}. Written by horizon-iac.\n${comment}`.trim().replace(/^/gm, "# ")}\n${body}`);
}
