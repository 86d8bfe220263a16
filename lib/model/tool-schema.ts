import * as z from "zod/mini";
import { command, named } from "./fields";
import * as field from "./fields";
import { must, mustQuietly, props } from "./parse";
import { holdsCredential, isWebhook } from "./urls";

const nameLike = (pattern: RegExp, fix: string): z.ZodMiniString =>
  z.string().check(must((name) => pattern.test(name), "is not a valid name here", fix));

const skillName = nameLike(/^[a-z0-9][a-z0-9-]{0,63}$/, "use up to 64 lower-case letters, digits and hyphens");
const serverName = nameLike(/^[A-Za-z0-9][\w-]{0,31}$/, "use up to 32 letters, digits, _ and -");
const packageName = nameLike(/^[a-z0-9][\w.+-]{0,126}[\w+]$/i, "give a package's name, with no version");

const storedFile = props({
  path: field.path.check(
    must(
      (path) => path.split("/").every((name) => name !== "" && name !== "."),
      "is not a plain relative path",
      'write it as "folder/name"',
    ),
  ),
  text: z.optional(z.string()),
  base64: z.optional(
    z.string().check(mustQuietly((text) => z.base64().safeParse(text).success, "is not base64", "encode it")),
  ),
  executable: z.optional(z.boolean()),
});
export type StoredFile = Readonly<z.output<typeof storedFile>>;

/** Compiling turns `source` and `text` into `files`. */
const content = {
  source: z.optional(field.sentence),
  text: z.optional(field.text),
  files: z.optional(z.array(storedFile)),
};
export const contentProps = props(content);
export type Content = z.output<typeof contentProps>;

const reason = field.sentence;
const url = field.text.check(
  mustQuietly((text) => isWebhook(text) && !/\s|\$\{/.test(text), "is not an http or https URL", "give the whole URL"),
  mustQuietly((text) => !holdsCredential(text), "holds a credential", "remove it"),
);

const sha256 = z.string().check(
  z.trim(),
  z.toLowerCase(),
  must((digest) => /^[0-9a-f]{64}$/.test(digest), "is not a SHA-256", "give the 64 digits that sha256sum prints"),
);

const rules = field.list(field.sentence);

export const HOOK_EVENTS = [
  ...["SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
  ...["PermissionRequest", "Notification", "SubagentStart", "SubagentStop", "PreCompact", "Stop"],
] as const;

export const toolShape = {
  skills: named(skillName, props({ ...content, reason })),
  scripts: named(field.identifier, props({ ...content, reason })),
  knowledge: named(field.identifier, props({ ...content, reason })),
  packages: named(packageName, props({ reason })),
  binaries: named(field.identifier, props({ url, sha256, member: z.optional(field.path), reason })),
  mcpServers: named(
    serverName,
    props({
      command: z.optional(command),
      env: z._default(z.record(field.variableName, field.text), {}),
      url: z.optional(url),
      bearerTokenVariable: z.optional(field.variableName),
      reason,
    }),
  ),
  permissions: z.optional(props({ allow: z.optional(z.array(field.sentence)), ask: rules, deny: rules, reason })),
  hooks: named(
    field.identifier,
    props({ event: z.enum(HOOK_EVENTS), matcher: z.optional(field.text), command, reason }),
  ),
  statusLine: z.optional(props({ command, reason })),
  memory: z.optional(contentProps),
};
