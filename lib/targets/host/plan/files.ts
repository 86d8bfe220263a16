import { posix } from "node:path";
import { own } from "../../../model/collections";
import { digestOf } from "../../../model/digest";
import { label, quoted } from "../../../model/faults";
import { isWithin } from "../../../model/paths";
import type { DesiredHost, FileNode, Node } from "../desired/types";
import { HOST } from "../host-paths";
import type { Inode } from "../state/facts";
import { describeChange, samePermissions } from "../state/permissions";
import { isHardLinked } from "../state/policy";
import type { Action } from "./actions";
import { bearsMark, markOf, staleFiles } from "./marks";

/** Finds what is at a path once workspaces have moved. */
export type Look = (path: string) => Inode | undefined;

export function planFiles(desired: DesiredHost, look: Look): Action[] {
  const actions = [
    ...removals(desired, look),
    ...[...desired.nodes.values()].flatMap((node) => [...converge(desired, node, look(node.path))]),
  ];
  // A folder opens only after all that is in it is closed.
  const opening = actions.filter(({ phase }) => phase === "open").reverse();
  return [...actions.filter(({ phase }) => phase !== "open"), ...opening];
}

function* removals(desired: DesiredHost, look: Look): Iterable<Action> {
  const { about, model } = desired.context;
  for (const { path, marks } of staleFiles(desired)) {
    const found = look(path);
    if (!found) continue;
    const owner = desired.brains.find(({ workspace }) => isWithin(path, workspace))?.about ?? about;
    if (bearsMark(found, marks)) {
      const step = { do: "remove", path, folder: found.type === "folder" } as const;
      yield { phase: "make", about: owner, summary: `remove ${quoted(path)}`, step };
    } else if (!isWithin(path, model.root)) {
      // Out here an edited file would still take effect.
      yield setAside(owner, path, "edited, and no longer declared");
    }
  }
}

function setAside(about: string, path: string, why: string): Action {
  return { phase: "make", about, summary: `set aside ${quoted(path)}: ${why}`, step: { do: "set-aside", path } };
}

function* converge(desired: DesiredHost, node: Node, found: Inode | undefined): Iterable<Action> {
  const { path, about } = node;
  if (node.type === "file" && found && (node.edits === "keep" || node.edits === "prepend")) {
    yield* topUp(node, found);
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
  const marks = [markOf(node), ...(own(ledger?.files ?? {}, node.key ?? path) ?? [])];
  const ours = found !== undefined && bearsMark(found, marks) && (found.type !== "folder" || isWithin(path, HOST.kits));
  const replaces = ours && found.type === "file" && node.type === "file";
  if (found && !ours) {
    if (node.type === "file" && node.edits === "refuse") refuseOverwrite(desired, path);
    yield setAside(about, path, found.type === node.type ? "it was edited" : `it is a ${found.type}`);
  } else if (found && !replaces) {
    yield {
      phase: "make",
      about,
      summary: `remove ${quoted(path)}`,
      step: { do: "remove", path, folder: found.type === "folder" },
    };
  }
  yield* create(node, replaces);
}

function matches(node: Node, found: Inode): boolean {
  if (node.type !== found.type) return false;
  if (node.type === "folder") return true;
  if (node.type === "link") return found.digest === digestOf(node.target) && found.uid === 0;
  // Another name for the file may be anywhere, so it gets a new inode.
  return found.digest === digestOf(node.content) && !isHardLinked(found);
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
    case "link":
      yield {
        phase: "make",
        about,
        summary: `link ${quoted(path)} to ${quoted(node.target)}`,
        step: { do: "make-link", node },
      };
  }
}

/** Somebody's own file is left alone, unless it has lost the lines that we need in it. */
function* topUp(node: FileNode, found: Inode): Iterable<Action> {
  const needed = node.content.toString().trim().split(/\s/).at(-1) ?? "";
  if (node.edits !== "prepend" || !found.content || found.content.includes(needed)) return;
  const merged = { ...node, content: Buffer.concat([node.content, found.content]) };
  const summary = `add the include of ${needed} to ${quoted(node.path)}`;
  yield { phase: "write", about: node.about, summary, step: { do: "write-file", node: merged, replaces: true } };
}

function refuseOverwrite({ context }: DesiredHost, path: string): void {
  context.faults.push({
    construct: label("HorizonInstall", context.model.id),
    field: "source",
    problem: `${quoted(posix.relative(context.model.root, path))} was edited on the host, and would be overwritten`,
    fix: "move the edit into the fork or a local.* file, or set source.overwriteLocalEdits: true, which keeps a copy",
  });
}
