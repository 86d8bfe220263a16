import * as z from "zod/mini";
import * as field from "./fields";
import { must, props } from "./parse";
import { nameOfPrincipal } from "./principals";

/** The vocabulary of `file_acl_hardening.toml`. */
const rights = z.enum([
  "full",
  "read-write",
  "read-exec",
  "no-write",
  "read-only",
  "create-traverse",
  "traverse",
  "traverse-only",
  "none",
  "deny",
]);
export type Rights = z.output<typeof rights>;

const optionalFlag = z.optional(z.boolean());

/** Changes the rule of the same name, or adds one. */
export const ruleOverride = props({
  name: field.identifier,
  path: z.optional(z.union([field.path, z.array(field.path)], { error: "give a path or a list of paths" })),
  principal: z.optional(
    z
      .string()
      .check(
        must(
          (principal) => field.accountName.safeParse(nameOfPrincipal(principal)).success,
          "is not a principal",
          'write a group\'s name, or "user:NAME"',
        ),
      ),
  ),
  rights: z.optional(rights),
  recursive: optionalFlag,
  default: optionalFlag,
  sticky: optionalFlag,
  setgid: optionalFlag,
  ownsGroup: optionalFlag,
  isolateChildren: optionalFlag,
  disabled: optionalFlag,
});

export type RuleOverride = z.output<typeof ruleOverride>;
