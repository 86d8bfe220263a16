import { posix } from "node:path";
import * as z from "zod/mini";
import { secretUses } from "./automation-schema";
import { contextBudget, harnessSettings, harnessVersions, prose, scopeShape } from "./context-schema";
import { command, named, sshKey } from "./fields";
import * as field from "./fields";
import { LIMITS } from "./limits";
import { HARNESS_NAMES } from "./members";
import { egress } from "./network-schema";
import { must, props } from "./parse";
import { coversOs, isHomeFolder } from "./paths";
import { adminPodProps } from "./pod-schema";
import { graph, graphBinding, loadLine, persona, tasks } from "./policy-schema";
import { ruleOverride } from "./posture-schema";
import { groupOfOperator } from "./principals";
import { customFlags } from "./team-schema";
import { toolShape } from "./tool-schema";
import { LAST_UID } from "./uid";

const root = field.path.check(
  must((path) => path.startsWith("/"), "is not absolute", "give an absolute path, such as /opt/aios"),
  z.overwrite((path) => posix.resolve("/", path)),
  must(
    (path) => !coversOs(path) && !isHomeFolder(path),
    "belongs to the operating system",
    "give the install a folder of its own, such as /opt/aios",
  ),
  must((path) => !/[:\p{Cc}]/u.test(path), "cannot stand in /etc/passwd", "remove colons and control characters"),
);

const human = field.accountName.check(
  must((name) => name !== "root", "owns the install, and is never enrolled", "remove it"),
  must((name) => name !== "shared", "would own projects/shared", "enroll an account of another name"),
);

const gitLogin = { deployKey: z.optional(field.identifier), hostKey: z.optional(field.hostKey) };

export const installProps = props({
  root: z._default(root, "/opt/aios"),
  humans: field.list(human, LIMITS.humans),
  ...scopeShape,
  templates: named(field.identifier, prose),
  teamFlags: z._default(customFlags, {}),
  harnesses: harnessVersions,
  contextBudget,
  wireHumans: field.flag(true),
  graph,
  graphBinding,
  /** Each is checked as a `Policy`. */
  policies: named(z.string(), z.unknown()),
  loadLine,
  sealedWorkspaces: field.flag(true),
  adopt: field.flag(false),
  source: z.optional(
    props({
      git: field.gitUrl,
      ref: field.gitRef,
      ...gitLogin,
      overwriteLocalEdits: field.flag(false),
    }),
  ),
  directoryGroups: z.prefault(
    props({ brains: z.optional(field.accountName), humans: z.optional(field.accountName) }),
    {},
  ),
  retirement: z.prefault(
    props({ limit: z.optional(z.int().check(z.minimum(0))), deleteWorkOf: field.list(field.brainName) }),
    {},
  ),
  driftCheck: z.optional(
    props({
      action: z.enum(["report", "repair"]),
      at: z._default(
        z.string().check(must((at) => /^([01]\d|2[0-3]):[0-5]\d$/.test(at), "is not a time", 'write it as "03:00"')),
        "03:00",
      ),
    }),
  ),
  adminPod: z.optional(adminPodProps),
  posture: z.prefault(props({ rules: field.list(ruleOverride), acknowledge: field.list(field.identifier) }), {}),
});

const operator = z
  .string()
  .check(
    must(
      (name) => field.accountName.safeParse(groupOfOperator(name) ?? name).success,
      "is not an account or a group",
      'write an account\'s name, or "group:NAME"',
    ),
  );

const uid = z
  .int()
  .check(
    must(
      (id) => id >= 1000 && id <= LAST_UID && id !== 65534 && id !== 65535,
      "is not an ordinary account's uid",
      `use 1000 to ${LAST_UID}, apart from 65534 and 65535`,
    ),
  );

export const brainProps = props({
  role: field.sentence,
  harness: z._default(
    z.union([z.enum(HARNESS_NAMES), props({ command })], {
      error: 'use "claude-code", "codex", "ollama", "openhands" or { command: [...] }',
    }),
    "claude-code",
  ),
  harnessSettings,
  rules: field.list(field.sentence),
  template: z.optional(field.identifier),
  ...scopeShape,
  contextBudget,
  ...toolShape,
  automation: z._default(z.enum(["none", "scheduled", "daemon"]), "none"),
  env: z._default(z.record(field.variableName, field.textOrParam), {}),
  secrets: secretUses,
  egress,
  untrustedInput: z.optional(z.boolean()),
  persona,
  tasks,
  ownSchedules: field.flag(false),
  operators: field.list(operator),
  sshKeys: field.list(sshKey),
  uid: z.optional(uid),
  protect: field.flag(false),
  renamedFrom: z.optional(field.brainName),
  directoryAccount: z.optional(props({ groups: field.list(field.accountName) })),
  hostLabels: z.optional(z.array(field.hostLabel).check(z.minLength(1), z.maxLength(1000))),
});

export const grantProps = props({
  access: z.enum(["read", "write"]),
  reason: field.sentence,
  link: z.optional(
    field.path.check(must((name) => !name.includes("/") && name !== ".", "is not a single name", "remove the slashes")),
  ),
});

export const projectProps = props({
  owner: z.optional(field.accountName),
  git: z.optional(field.gitUrl),
  ref: z.optional(field.gitRef),
  ...gitLogin,
  ...scopeShape,
});
