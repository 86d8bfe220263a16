import { remembering, sortedBy } from "../../../core/collections";
import { ancestorsOf, isBelow } from "../../../core/paths";
import { ALL, EXECUTE, READ, WRITE } from "../../../features/access/rules";
import { type AccessTable, rightsByPrincipal } from "../../access/access-table";
import { aclFromMode, type Owner, type Permissions, plain, ROOT, STICKY } from "../../access/permissions";
import type { FileNode, HostBrain, Node } from "./types";

interface FolderOptions {
  readonly owner?: Owner;
  /** The rights of the owning group. */
  readonly group?: number;
  readonly special?: number;
  readonly key?: string;
}

interface FileOptions {
  readonly owner?: Owner;
  readonly executable?: boolean;
  readonly edits?: FileNode["edits"];
  readonly key?: string;
}

/** Collects the paths that we create, taking their permissions from the access table. */
export class NodeSet {
  private readonly nodes = new Map<string, Node>();
  /** Most brains have the same texts, which are then held and hashed once. */
  private readonly bytesOf = remembering((content: string | Buffer) => Buffer.from(content));

  constructor(
    private readonly root: string,
    private readonly table: AccessTable,
  ) {}

  has(path: string): boolean {
    return this.nodes.has(path);
  }

  add(node: Node): void {
    this.nodes.set(node.path, node);
  }

  folder(about: string, path: string, { owner = ROOT, group = 0, special = 0, key }: FolderOptions = {}): void {
    const passed = rightsByPrincipal(this.table.below(path).values());
    const permissions: Permissions = {
      ...plain(owner, (special << 9) | 0o700 | (group << 3), rightsByPrincipal(this.table.on(path).values())),
      defaults: passed.size > 0 ? aclFromMode(0o700, passed) : undefined,
    };
    this.add({ type: "folder", path, about, key, permissions });
  }

  /** Makes the folder when it is missing, and otherwise leaves it alone. */
  looseFolder(about: string, path: string, owner: Owner, mode: number): void {
    if (!this.has(path)) this.add({ type: "folder", path, about, permissions: plain(owner, mode), loose: true });
  }

  file(about: string, path: string, content: string | Buffer, options: FileOptions = {}): void {
    const { owner = ROOT, executable = false, edits = "restore" } = options;
    const seed = edits === "keep" || edits === "prepend";
    // A seed gets the rights of any new file in its folder. A managed file is writable only by root.
    const most = seed ? ALL : READ | (executable ? EXECUTE : 0);
    const named = new Map([...this.table.on(path)].map(([who, { rights }]) => [who, rights & most]));
    const base = plain(owner, executable ? 0o700 : 0o600, named);
    const mask = base.access.mask && base.access.mask & base.access.owner;
    const permissions = { ...base, access: { ...base.access, mask } };
    const key = seed ? undefined : (options.key ?? path);
    this.add({ type: "file", path, about, key, edits, permissions, content: this.bytesOf(content) });
  }

  /** Outside the root, where no rule applies. */
  systemFolder(about: string, path: string, mode: number): void {
    this.add({ type: "folder", path, about, key: path, permissions: plain(ROOT, mode) });
  }

  systemFile(
    about: string,
    path: string,
    content: string | Buffer,
    mode: number = 0o644,
    edits: FileNode["edits"] = "restore",
  ): void {
    const permissions = plain(ROOT, mode);
    this.add({ type: "file", path, about, key: path, edits, content: this.bytesOf(content), permissions });
  }

  /** A system file that only one account can read. It may hold a param, so no edited copy is kept. */
  fileOfAccount({ about, uid }: Pick<HostBrain, "about" | "uid">, path: string, content: string): void {
    const permissions = plain(ROOT, 0o600, new Map([[`u:${uid}` as const, READ]]));
    this.add({ type: "file", path, about, key: path, edits: "discard", content: this.bytesOf(content), permissions });
  }

  link(about: string, path: string, target: string, key: string = path): void {
    this.add({ type: "link", path, about, key, target });
  }

  /** All nodes, parents first, with the folders that they need. */
  complete(): Map<string, Node> {
    for (const { path, about } of [...this.nodes.values()]) {
      for (const folder of ancestorsOf(path).filter((ancestor) => !this.has(ancestor))) {
        const shared = [...this.table.on(folder).values()].some(({ rights }) => rights & WRITE);
        if (isBelow(folder, this.root)) this.folder(about, folder, { special: shared ? STICKY : 0, key: folder });
        else this.looseFolder(about, folder, ROOT, 0o755);
      }
    }
    return new Map(sortedBy(this.nodes, ([path]) => path));
  }
}
