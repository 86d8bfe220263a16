import { isDeepStrictEqual } from "node:util";
import { closest, distance } from "fastest-levenshtein";
import * as z from "zod/mini";
import { toDotPath } from "zod/v4/core";
import { type Fault, quoted } from "./faults";

/** An object that refuses unknown keys, and tells `parse` which keys it knows. */
export function props<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  return z.strictObject(shape, { error: () => Object.keys(shape).join(", ") });
}

/** A check whose failure reads `VALUE problem. Fix: fix`. */
export function must<T>(holds: (value: T) => boolean, problem: string, fix: string): z.core.$ZodCheck<T> {
  return z.refine<T>(holds, { abort: true, params: { problem, fix } });
}

/** As `must`, for a value that may be long or private, and so is never repeated. */
export function mustQuietly<T>(holds: (value: T) => boolean, problem: string, fix: string): z.core.$ZodCheck<T> {
  return z.refine<T>(holds, { abort: true, params: { problem, fix, quiet: true } });
}

/** For a prop that is checked elsewhere, or may hold an engine's output or token. */
export const anything = z.optional(z.unknown());

export const USE_PARAM = `write param("name") here, and give the value in the binding's params`;

/** Adds every fault of `input` to `faults`; the result is undefined when there was one. */
export function parse<Schema extends z.ZodMiniType>(
  schema: Schema,
  input: unknown,
  construct: string,
  faults: Fault[],
  field: string = "props",
): z.output<Schema> | undefined {
  const result = schema.safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  for (const issue of result.error.issues) {
    for (const { path, problem, fix } of explain(issue, issue.path)) {
      const fault = { construct, field: path.length > 0 ? toDotPath(path) : field, problem, fix };
      // A number token fails several checks, all for one reason.
      if (!isDeepStrictEqual(fault, faults.at(-1))) faults.push(fault);
    }
  }
  return undefined;
}

interface Explanation {
  readonly path: PropertyKey[];
  readonly problem: string;
  readonly fix: string;
}

function explain(issue: z.core.$ZodIssue, path: PropertyKey[]): Explanation[] {
  const one = (problem: string, fix: string): Explanation[] => [{ path, problem, fix }];
  const { input } = issue;
  if (isEngineOutput(input)) return one("is an engine's output, and a declaration holds only plain values", USE_PARAM);

  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys.map((key) => ({
        path: [...path, key],
        problem: "is not a known prop",
        fix: suggest(key, issue.message.split(", ")),
      }));
    case "custom": {
      const { problem, fix, quiet } = issue.params as { problem: string; fix: string; quiet?: boolean };
      return one(quiet ? problem : `${describe(input)} ${problem}`, fix);
    }
    case "invalid_type":
      return one(
        input === undefined ? "is required" : `is of type ${kindOf(input)}`,
        `give a value of type ${issue.expected}`,
      );
    case "invalid_value":
      return one(
        input === undefined ? "is required" : `${describe(input)} is not allowed`,
        `use ${issue.values.map(describe).join(" or ")}`,
      );
    case "invalid_key":
      return issue.issues.flatMap((inner) => explain(inner, path));
    case "invalid_union": {
      // A branch of the right type that failed one of our checks says more than the list of branches.
      const fitting = issue.errors.filter((branch) => !branch.some((inner) => inner.code === "unrecognized_keys"));
      const near = fitting.flat().find((inner) => inner.code === "custom" || inner.path.length > 0);
      return near
        ? explain(near, [...path, ...near.path])
        : one(input === undefined ? "is required" : "has none of the allowed forms", issue.message);
    }
    case "too_small":
      return one("is too small", `give at least ${issue.minimum}`);
    case "too_big":
      return one("is past the limit", `give at most ${issue.maximum}`);
    default:
      return one("is not valid", "see the reference for its form");
  }
}

function suggest(key: string, known: string[]): string {
  const nearest = closest(key, known);
  return distance(key.toLowerCase(), nearest.toLowerCase()) <= 2
    ? `rename it to ${nearest}`
    : `remove it; the props are ${known.join(", ")}`;
}

/** What Pulumi's outputs and CDKTF's tokens turn into as text. Number tokens are doubles near -8.109e298 and -1.888e289. */
export const ENGINE_PLACEHOLDER =
  /Calling \[to(?:String|JSON)\] on an \[Output<T>\]|[$#&]\{TfToken\[|-8\.109\d+e\+298|-1\.888\d+e\+289/;

function isEngineOutput(value: unknown): boolean {
  if (typeof value === "string" || typeof value === "number") return ENGINE_PLACEHOLDER.test(String(value));
  if (typeof value !== "object" || value === null) return false;
  const isToken = "resolve" in value && typeof value.resolve === "function";
  return isToken || "__pulumiOutput" in value || value instanceof Promise;
}

function kindOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function describe(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  return typeof value === "number" || typeof value === "boolean" ? String(value) : `this ${kindOf(value)}`;
}
