import * as z from "zod/mini";
import { jobName, webhook } from "./automation-schema";
import { command, named } from "./fields";
import * as field from "./fields";
import { egressEntry } from "./network-schema";
import { must, mustQuietly, props } from "./parse";

export const DOMAINS = ["local", "external", "comm"] as const;
export const TARGET_CLASSES = ["normal", "secret", "financial", "physical", "identity"] as const;
export const VERDICTS = ["deny", "confirm"] as const;

const id = field.identifier;
const ids = field.list(id);
const links = field.list(props({ to: id, rel: id }));
const node = (domain: (typeof DOMAINS)[number]) =>
  ({
    description: z.optional(field.text),
    domain: z._default(z.enum(DOMAINS), domain),
    targetClass: z._default(z.enum(TARGET_CLASSES), "normal"),
    links,
  }) as const;

/** What the system is. It names no path, host, harness or brain. */
export const graph = z.prefault(
  props({
    services: named(id, props(node("external"))),
    stores: named(id, props(node("local"))),
    tools: named(id, props({ ...node("local"), service: z.optional(id) })),
    channels: named(id, props(node("comm"))),
    jobs: named(id, props(node("local"))),
    threads: named(id, props(node("local"))),
  }),
  {},
);

const some = <Item extends z.ZodMiniType>(item: Item): z.ZodMiniArray<Item> =>
  z.array(item).check(z.minLength(1), z.maxLength(1000));

/** Where each node of the graph is, in this declaration. */
export const graphBinding = z.prefault(
  props({
    services: named(id, props({ hosts: field.list(egressEntry), api: z.optional(id), mcpServer: z.optional(id) })),
    stores: named(id, props({ path: field.path })),
    tools: named(
      id,
      z.union(
        [props({ command }), props({ mcpServer: id, tool: z.optional(id) }), props({ rules: some(field.sentence) })],
        {
          error: "give { command }, { mcpServer, tool } or { rules }",
        },
      ),
    ),
    channels: named(
      id,
      z.union([props({ webhook }), props({ command })], { error: "give { webhook } or { command }" }),
    ),
    jobs: named(id, props({ brain: field.brainName, job: jobName })),
  }),
  {},
);

export const persona = z.optional(
  props({
    stores: ids,
    services: ids,
    channels: ids,
    models: z.optional(z.array(field.sentence)),
    memoryTags: field.list(
      z.string().check(must((tag) => /^\w+:[\w.-]+$/.test(tag), "is not a tag", 'write it as "thread:NAME"')),
    ),
  }),
);

const gate = z.union(
  [
    z.enum(["no-write-grant", "no-secrets"]),
    props({ reachesOnly: z.array(egressEntry).check(z.maxLength(1000)) }),
    props({ cannotReach: some(field.path) }),
    props({
      verdict: z.enum(VERDICTS),
      tools: z.optional(some(id)),
      targetClass: z.optional(z.enum(TARGET_CLASSES)),
      domain: z.optional(z.enum(DOMAINS)),
    }),
  ],
  { error: 'give "no-write-grant", "no-secrets", { reachesOnly }, { cannotReach } or { verdict }' },
);
export type Gate = z.output<typeof gate>;

export const policyProps = props({
  statement: field.sentence,
  gate: z.optional(gate),
  upgradePath: z.optional(field.sentence),
  brains: z.optional(some(field.brainName)),
});

const word = z
  .string()
  .check(must((text) => /^[\w.+-]{1,64}$/.test(text), "is not one word", "use up to 64 letters, digits and . _ + -"));

export const loadLine = z.prefault(
  props({ enabled: field.flag(true), version: z._default(word, "0"), commit: z.optional(word) }),
  {},
);

export const tasks = named(
  jobName,
  props({
    title: field.sentence.check(
      mustQuietly((text) => !text.includes("\n"), "is not one line", "put the rest in description"),
    ),
    description: z._default(field.text, ""),
    owner: z.optional(field.accountName),
  }),
);
