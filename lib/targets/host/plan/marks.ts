import { digestOf } from "../../../model/digest";
import { workspaceKey } from "../desired/workspaces";
import type { DesiredHost, Node } from "../desired/types";
import type { Inode } from "../state/facts";

/** Stands for any content, in a file whose edits are not worth keeping, or must not be kept. */
const ANY_FILE = "file";

/** What the ledger notes of a node, to tell our version from an edited one later. */
export function markOf(node: Node): string {
  if (node.type === "folder") return "folder";
  if (node.type === "link") return `link:${digestOf(node.target)}`;
  return node.edits === "discard" ? ANY_FILE : `file:${digestOf(node.content)}`;
}

export function bearsMark(inode: Inode, marks: readonly string[]): boolean {
  return marks.includes(inode.type) || marks.includes(`${inode.type}:${inode.digest}`);
}

export interface StaleFile {
  readonly key: string;
  readonly path: string;
  readonly marks: readonly string[];
}

/** What we once wrote and no longer declare, children first. Files in the archive, or a destroyed root, stay. */
export function staleFiles({ context, nodes, brains }: DesiredHost): StaleFile[] {
  const { facts, request, model } = context;
  const workspaces = new Map(brains.map(({ uid, workspace }) => [workspaceKey(uid, ""), workspace]));
  const stale = Object.entries(facts.ledger?.files ?? {}).flatMap(([key, marks]): StaleFile[] => {
    const prefix = key.slice(0, key.indexOf("/") + 1);
    if (prefix !== "/" && !workspaces.has(prefix)) return [];
    const path = `${workspaces.get(prefix) ?? ""}/${key.slice(prefix.length)}`;
    const stays = nodes.has(path) || (request.destroy && path.startsWith(`${model.root}/`));
    return stays ? [] : [{ key, path, marks }];
  });
  return stale.sort((a, b) => (a.path < b.path ? 1 : -1));
}
