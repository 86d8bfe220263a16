import { dump, FAILSAFE_SCHEMA, Type } from "js-yaml";
import { remembering } from "../core/collections";
import { BRAND } from "../core/layout";
import { type Artifact, textArtifact } from "./artifact";

/** A value as it is to be written. The class tells it from a key, which js-yaml passes to the same types. */
class Scalar {
  constructor(readonly text: string) {}
}

/** Kubernetes reads YAML 1.1, where a bare `no` is false and a bare `1_0` is ten. */
const BARE_KEY = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:\d+-\.?)?[a-z][\w./-]*$/i;

/** YAML parsers refuse these, or take them for line breaks, and JSON does not escape them. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON's quoting means the same to every parser, and is several times faster than js-yaml's own. */
const asJson = (value: unknown): string =>
  JSON.stringify(value).replace(UNSAFE_IN_YAML, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);

const isCollection = (value: unknown): boolean =>
  typeof value === "object" && value !== null && typeof (value as Partial<Date>).toJSON !== "function";

const scalarOf = remembering((value: unknown) => new Scalar(asJson(value)));

const OPTIONS = {
  noRefs: true,
  maxDepth: Infinity,
  maxOutputLength: Infinity,
  replacer(this: unknown, _: string, value: unknown): unknown {
    if (value === undefined) return Array.isArray(this) ? scalarOf(null) : undefined;
    return isCollection(value) ? value : scalarOf(value);
  },
  schema: FAILSAFE_SCHEMA.extend({
    implicit: [
      new Type("key", {
        kind: "scalar",
        predicate: (key) => typeof key === "string",
        represent: remembering((key: unknown) => (BARE_KEY.test(key as string) ? key : asJson(key))),
      }),
      new Type("value", { kind: "scalar", instanceOf: Scalar, represent: (one) => (one as Scalar).text }),
    ],
  }),
};

export function yamlArtifact(name: string, comment: string, documents: readonly unknown[]): Artifact {
  const heading = `${BRAND}. Written by horizon-iac.\n${comment}`.trim().replace(/^/gm, "# ");
  const parts = documents.map((document, at) => `${at === 0 ? heading : "---"}\n${dump(document, OPTIONS)}`);
  return textArtifact(name, parts.join(""));
}
