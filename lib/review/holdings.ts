import { createHash } from "node:crypto";
import { groupBy, unique } from "../model/collections";
import { label, podLabel, workLabel } from "../model/faults";
import { type BrainModel, type Model, secretUsesOf, webhooksOf } from "../model/model";
import { policiesOn } from "../policy/tiers";
import { permissionRules } from "../policy/verdicts";
import { mergePosture } from "../posture/overrides";
import { webhookText, workOf } from "./jobs";

export type Kind =
  "account" | "files" | "egress" | "api" | "secret" | "login" | "job" | "tool" | "guard" | "policy" | "setting";
export type Effect = "widens" | "narrows" | "changes";

/** Something that is either declared or not, unlike paths and destinations, which contain each other. */
export interface Holding {
  readonly kind: Kind;
  readonly text: string;
  readonly why: string;
  /** What gaining it does. Losing it does the opposite. */
  readonly effect: Effect;
  /** What makes it the same one in two declarations. @default its text */
  readonly key?: string;
  /** What may change while it stays the same one. */
  readonly settings?: unknown;
}

const TOOLS = {
  skills: "skill",
  scripts: "script",
  knowledge: "knowledge",
  packages: "package",
  binaries: "binary",
  mcpServers: "MCP server",
  hooks: "hook",
} as const;

/** Through these, a pod gets files or an identity that no grant names. */
const POD_ACCESS = [
  "claims",
  "secretSources",
  "serviceAccountAnnotations",
  "sidecars",
  "volumes",
  "volumeMounts",
  "injectedMounts",
] as const;

function* secrets(brain: BrainModel): Iterable<Holding> {
  const uses = [
    ...secretUsesOf(brain).map((use) => ({ ...use, by: label("Brain", brain.name) })),
    ...brain.jobs.flatMap((job) => secretUsesOf(job).map((use) => ({ ...use, by: workLabel(brain.name, job) }))),
  ];
  // A job runs as its brain, which can keep what the job is handed.
  for (const [text, all] of groupBy(uses, ({ secret }) => secret)) {
    const why = all.map(({ variable, by }) => `${variable} of ${by}`).join(", ");
    yield { kind: "secret", text, why, effect: "widens", settings: all };
  }
}

function* logins({ name, operators, sshKeys, directoryAccount }: BrainModel): Iterable<Holding> {
  const login = (text: string, field: string, key?: string): Holding => {
    return { kind: "login", text, key, why: `${field} of ${label("Brain", name)}`, effect: "widens" };
  };
  for (const operator of unique(operators)) yield login(`operator ${operator}`, "operators");
  for (const line of sshKeys) {
    const [, blob = "", ...comment] = line.split(" ");
    const fingerprint = createHash("sha256").update(Buffer.from(blob, "base64")).digest("base64").replace(/=+$/, "");
    yield login([`SSH key SHA256:${fingerprint}`, ...comment].join(" "), "sshKeys", blob);
  }
  for (const group of directoryAccount?.groups ?? [])
    yield { ...login(`membership of ${group}`, "directoryAccount"), kind: "account" };
}

function* jobs(brain: BrainModel): Iterable<Holding> {
  for (const { name, when, runs, settings } of workOf(brain))
    yield { kind: "job", key: name, text: `${name} (${when})`, why: runs, effect: "changes", settings };
  for (const job of brain.jobs) {
    for (const webhook of webhooksOf(job)) {
      const [key, why] = [JSON.stringify(webhook), `notify of ${workLabel(brain.name, job)}`];
      yield { kind: "egress", key, text: `results to ${webhookText(webhook)}`, why, effect: "widens" };
    }
  }
}

/** A tool runs as the brain, and so reaches nothing new. Knowledge is files that the brain could not read before. */
function* tools(brain: BrainModel): Iterable<Holding> {
  for (const [prop, noun] of Object.entries(TOOLS) as [keyof typeof TOOLS, string][]) {
    for (const [name, { reason, ...settings }] of Object.entries<{ reason: string }>(brain[prop])) {
      const effect = prop === "knowledge" ? "widens" : "changes";
      yield { kind: "tool", text: `${noun} ${name}`, why: reason, effect, settings };
    }
  }
  const { allow = [], ask = [], deny = [], reason: why = "" } = brain.permissions ?? {};
  for (const rule of allow) yield { kind: "tool", text: `harness rule: allow ${rule}`, why, effect: "widens" };
  for (const rule of deny) yield { kind: "guard", text: `harness rule: deny ${rule}`, why, effect: "narrows" };
  for (const rule of ask) yield { kind: "guard", text: `harness rule: ask ${rule}`, why, effect: "narrows" };
}

function* ofPod({ name, pod }: BrainModel): Iterable<Holding> {
  for (const prop of POD_ACCESS) {
    const given = pod?.[prop] ?? [];
    const items: unknown[] = Array.isArray(given)
      ? given
      : Object.entries<unknown>(given).map(([key, one]) => ({ [key]: one }));
    const kind = prop === "secretSources" || prop === "serviceAccountAnnotations" ? "secret" : "files";
    for (const item of items) {
      const key = `${prop} ${JSON.stringify(item)}`;
      // A sidecar's or a volume's other fields may be long, or private.
      const text = Array.isArray(given) ? `${prop} ${(item as { name?: string }).name ?? String(item)}` : key;
      yield { kind, key, text, why: podLabel(name), effect: "widens" };
    }
  }
}

/** A gate that only checks the declaration gives and takes nothing; a verdict becomes the harness's rules. */
function* policies(model: Model, brain: BrainModel): Iterable<Holding> {
  for (const { id, statement, gate, upgradePath } of policiesOn(model, brain))
    yield { kind: "policy", text: id, why: statement, effect: "changes", settings: { statement, gate, upgradePath } };
  for (const [verdict, word] of [
    ["deny", "deny"],
    ["confirm", "ask"],
  ] as const) {
    for (const rule of permissionRules(model, brain, verdict))
      yield { kind: "guard", text: `harness rule: ${word} ${rule}`, why: "a policy's verdict", effect: "narrows" };
  }
}

export function holdingsOf(model: Model, brain: BrainModel): Holding[] {
  return [
    ...secrets(brain),
    ...logins(brain),
    ...jobs(brain),
    ...tools(brain),
    ...ofPod(brain),
    ...policies(model, brain),
  ];
}

/** What protects every account of an install, and is in no ACL entry. */
export function guardsOf(model: Model): Holding[] {
  const guard = (text: string, why: string): Holding => ({ kind: "guard", text, why, effect: "narrows" });
  const about = label("HorizonInstall", model.id);
  return [
    ...(model.sealedWorkspaces
      ? [guard("no brain can open its workspace to a peer", `sealedWorkspaces of ${about}`)]
      : []),
    ...mergePosture(model)
      .rules.filter(({ sticky }) => sticky)
      .flatMap(({ name, paths }) =>
        paths.map((path) => guard(`only its owner can remove an entry of ${path}`, label("Posture rule", name))),
      ),
  ];
}

/** The props of a brain that the holdings tell all about. */
export const HELD_PROPS: readonly string[] = ["secrets", "operators", "sshKeys", "jobs", ...Object.keys(TOOLS)];
