import { posix } from "node:path";
import { own, remembering } from "../../../core/collections";
import { quoted } from "../../../core/faults";
import { isWithin } from "../../../core/paths";
import { digestOf } from "../../../core/text";
import { describeChange, samePermissions } from "../../access/permissions";
import { HOST } from "../../paths";
import { formerTasks } from "../desired/tasks";
import type { DesiredHost, FileNode, Node } from "../desired/types";
import { workspaceKey } from "../desired/workspaces";
import { isHardLinked } from "../state/acl-patch";
import type { Inode, Observed } from "../state/facts";
import type { Action, Step } from "./actions";

/** Finds the inode that will be at a path once the workspaces have moved. */
export type InodeLookup = (path: string) => Inode | undefined;

export function planFiles(desired: DesiredHost, inodeAt: InodeLookup): Action[] {
  const actions = [
    ...removals(desired, inodeAt),
    ...[...desired.nodes.values()].flatMap((node) => [...converge(desired, node, inodeAt(node.path))]),
  ];
  // A folder opens only after all that is in it is closed.
  const opening = actions.filter(({ phase }) => phase === "open").reverse();
  return [...actions.filter(({ phase }) => phase !== "open"), ...opening];
}

function* removals(desired: DesiredHost, inodeAt: InodeLookup): Iterable<Action> {
  const { about, model } = desired.context;
  for (const { path, fingerprints } of staleFiles(desired)) {
    const found = inodeAt(path);
    if (!found) continue;
    const owner = desired.brains.find(({ workspace }) => isWithin(path, workspace))?.about ?? about;
    if (hasFingerprint(found, fingerprints)) {
      yield remove(owner, path, found);
    } else if (!isWithin(path, model.root)) {
      // Outside the root, an edited file would still take effect.
      yield setAside(owner, path, "edited, and no longer declared");
    }
  }
}

function remove(about: string, path: string, found: Inode): Action {
  const step = { do: "remove", path, folder: found.type === "folder" } as const;
  return { phase: "make", about, summary: `remove ${quoted(path)}`, step };
}

function setAside(about: string, path: string, why: string): Action {
  return { phase: "make", about, summary: `set aside ${quoted(path)}: ${why}`, step: { do: "set-aside", path } };
}

function* converge(desired: DesiredHost, node: Node, found: Inode | undefined): Iterable<Action> {
  const { path, about } = node;
  if (node.type === "file" && found && (node.edits === "keep" || node.edits === "prepend")) {
    yield* prependInclude(node, found);
    return;
  }
  if (found && matches(node, found)) {
    if (node.type === "link" || (node.type === "folder" && node.loose)) return;
    if (samePermissions(found, node.permissions)) return;
    const summary = `${quoted(path)}: ${describeChange(found, node.permissions, desired.nameOf)}`;
    yield { phase: "open", about, summary, step: { do: "set-permissions", path, permissions: node.permissions } };
    return;
  }

  const { ledger } = desired.context.facts;
  const fingerprints = [fingerprint(node), ...(own(ledger?.files ?? {}, node.key ?? path) ?? [])];
  const ours =
    found !== undefined &&
    hasFingerprint(found, fingerprints) &&
    (found.type !== "folder" || isWithin(path, HOST.kits));
  const replaces = ours && found.type === "file" && node.type === "file";
  if (found && !ours) {
    if (node.type === "file" && node.edits === "refuse" && !isForksVersion(desired, node, found))
      refuseOverwrite(desired, path);
    yield setAside(about, path, found.type === node.type ? "it was edited" : `it is a ${found.type}`);
  } else if (found && !replaces) {
    yield remove(about, path, found);
  }
  yield* create(node, replaces);
}

/** Other line ends are no edit, and nor is the version of a checkout that was behind when it was adopted. */
function isForksVersion({ context: { model, facts } }: DesiredHost, node: FileNode, { type, digest }: Inode): boolean {
  const former = facts.fork?.formerFiles?.filter(({ path }) => `${model.root}/${path}` === node.path) ?? [];
  const matchesWith = (end: string, content: Buffer): boolean =>
    digestOf(Buffer.from(content.toString("latin1").replace(/\r?\n/g, end), "latin1")) === digest;
  return (
    type === "file" &&
    [node, ...former].some(
      ({ content }) => digestOf(content) === digest || matchesWith("\n", content) || matchesWith("\r\n", content),
    )
  );
}

/** Of a node's content, which never changes. */
export const contentDigest = remembering<Buffer, string>(digestOf, new WeakMap());

function matches(node: Node, found: Inode): boolean {
  if (node.type !== found.type) return false;
  if (node.type === "folder") return true;
  if (node.type === "link") return found.digest === digestOf(node.target) && found.uid === 0;
  // A hard-linked file has another name that may be anywhere, so it is replaced.
  return found.digest === contentDigest(node.content) && !isHardLinked(found);
}

function* create(node: Node, replaces: boolean): Iterable<Action> {
  const { path, about } = node;
  switch (node.type) {
    case "folder":
      yield { phase: "make", about, summary: `create ${quoted(path)}`, step: { do: "make-folder", node } };
      if (!node.loose) {
        const step = { do: "set-permissions", path, permissions: node.permissions } as const;
        yield { phase: "open", about, summary: `set the access to ${quoted(path)}`, step };
      }
      return;
    case "file": {
      const summary = `${replaces ? "update" : "write"} ${quoted(path)}`;
      yield { phase: "write", about, summary, step: { do: "write-file", node, replaces } };
      return;
    }
    case "link": {
      const summary = `link ${quoted(path)} to ${quoted(node.target)}`;
      yield { phase: "make", about, summary, step: { do: "make-link", node } };
    }
  }
}

/** Leaves somebody else's file alone, unless it has lost the include that we need in it. */
function* prependInclude(node: FileNode, found: Inode): Iterable<Action> {
  const needed = node.content.toString().trim().split(/\s/).at(-1) ?? "";
  if (node.edits !== "prepend" || !found.content || found.content.includes(needed)) return;
  const merged = { ...node, content: Buffer.concat([node.content, found.content]) };
  const summary = `add the include of ${needed} to ${quoted(node.path)}`;
  yield { phase: "write", about: node.about, summary, step: { do: "write-file", node: merged, replaces: true } };
}

function refuseOverwrite({ context }: DesiredHost, path: string): void {
  const problem = `${quoted(posix.relative(context.model.root, path))} was edited on the host, and would be overwritten`;
  const fix =
    "move the edit into the fork or a local.* file, or set source.overwriteLocalEdits: true, which keeps a copy";
  context.faults.push({ construct: context.about, field: "source", problem, fix });
}

/** Matches any content. For a file whose edits are not worth keeping, or must not be kept. */
const ANY_FILE = "file";

/** What the ledger stores of a node, to tell our version from an edited one later. */
export function fingerprint(node: Node): string {
  if (node.type === "folder") return "folder";
  if (node.type === "link") return `link:${digestOf(node.target)}`;
  return node.edits === "discard" ? ANY_FILE : `file:${contentDigest(node.content)}`;
}

export function hasFingerprint(inode: Inode, fingerprints: readonly string[]): boolean {
  return fingerprints.includes(inode.type) || fingerprints.includes(`${inode.type}:${inode.digest}`);
}

export interface StaleFile {
  readonly key: string;
  readonly path: string;
  readonly fingerprints: readonly string[];
}

/** What we once wrote and no longer declare, children first. Files in the archive, or a destroyed root, stay. */
export function staleFiles({ context, nodes, brains }: DesiredHost): StaleFile[] {
  const { facts, request, model } = context;
  const workspaces = new Map(brains.map(({ uid, workspace }) => [workspaceKey(uid, ""), workspace]));
  const stale = Object.entries(facts.ledger?.files ?? {}).flatMap(([key, fingerprints]): StaleFile[] => {
    const prefix = key.slice(0, key.indexOf("/") + 1);
    if (prefix !== "/" && !workspaces.has(prefix)) return [];
    const path = `${workspaces.get(prefix) ?? ""}/${key.slice(prefix.length)}`;
    const stays = nodes.has(path) || (request.destroy && path.startsWith(`${model.root}/`));
    return stays ? [] : [{ key, path, fingerprints }];
  });
  return stale.sort((a, b) => (a.path < b.path ? 1 : -1));
}

export function taskLogs({ context, accessChecks }: DesiredHost): { declared: string[]; former: string[] } {
  const declared = accessChecks.flatMap(({ path, access }) => (access === "append" ? [path] : []));
  const logs = formerTasks(context).map((path) => `${path}/log`);
  return { declared, former: logs.filter((path) => !declared.includes(path)) };
}

/** A log becomes append-only before its folder opens, and stays so until destroy has closed the root. */
export function* planTaskLogs(desired: DesiredHost, { appendOnly = new Set() }: Observed): Iterable<Action> {
  const [{ about, request }, { declared, former }] = [desired.context, taskLogs(desired)];
  const step = (path: string, on: boolean): Step => ({ do: "set-append-only", path, on });
  for (const path of declared.filter((one) => !appendOnly.has(one)))
    yield { phase: "write", about, summary: `make ${quoted(path)} append-only`, step: step(path, true) };
  for (const path of former.filter((one) => request.destroy && appendOnly.has(one)))
    yield { phase: "delete", about, summary: `release ${quoted(path)}`, step: step(path, false) };
}
