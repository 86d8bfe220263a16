import * as z from "zod/mini";
import * as field from "./fields";
import { named } from "./fields";
import { withUnixLines } from "./lines";
import { memberOf } from "./members";
import { must, mustQuietly, props } from "./parse";

export const prose = z.union([field.text.check(z.overwrite(withUnixLines)), props({ file: field.sentence })], {
  error: 'give text, or { file: "path" }',
});
export type Prose = z.output<typeof prose>;

const groupName = z.string().check(
  z.trim(),
  z.toLowerCase(),
  z.overwrite((name) => name.replace(/^#/, "")),
  must((name) => /^[a-z0-9][\w-]{0,62}$/.test(name), "is not a model group's name", "use letters, digits, _ and -"),
);

const member = field.text.check(
  z.trim(),
  must(
    (text) => memberOf(text) !== undefined,
    "does not say which harness runs it",
    "write claude:MODEL, codex:MODEL, ollama:MODEL or openhands:MODEL",
  ),
);

const taskClass = field.sentence.check(
  z.trim(),
  z.toLowerCase(),
  must((text) => !/\n|->/.test(text), "is not a class of tasks", "name it in a few words"),
);

/** What an install, a project and a brain can each set. The narrower wins. */
export const scopeShape = {
  instructions: z._default(prose, ""),
  models: z.prefault(
    props({
      groups: named(groupName, z.array(member).check(z.minLength(1), z.maxLength(100))),
      routes: named(taskClass, groupName),
    }),
    {},
  ),
  /** Each is checked as an `AgentTeam`. */
  teams: named(z.string(), z.unknown()),
};

export const contextBudget = z.optional(z.int().check(z.minimum(1)));

const version = z.optional(
  z
    .string()
    .check(must((text) => /^\d+\.\d+\.\d+(-[\w.]+)?$/.test(text), "is not one version", 'pin one, such as "2.1.358"')),
);
export const harnessVersions = z.prefault(
  props({ "claude-code": version, codex: version, ollama: version, openhands: version }),
  {},
);

function isPlainData(value: unknown, depth: number): boolean {
  if (typeof value === "string") return field.text.safeParse(value).success;
  if (typeof value !== "object" || value === null) return typeof value === "boolean" || Number.isFinite(value);
  const isPlain = Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]";
  return isPlain && depth > 0 && Object.values(value).every((part) => isPlainData(part, depth - 1));
}

const settings = z.optional(
  z
    .record(z.string(), z.unknown())
    .check(
      mustQuietly(
        (value) => isPlainData(value, 16),
        "is not plain data, or is nested more than 16 deep",
        "give only text, numbers, flags, lists and maps",
      ),
    ),
);
export const harnessSettings = z.prefault(props({ "claude-code": settings, codex: settings }), {});
