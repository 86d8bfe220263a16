import * as fs from "node:fs";
import { posix } from "node:path";
import { chunks } from "../../../core/collections";
import { quoted } from "../../../core/faults";
import { modeBits, type Permissions } from "../../../targets/access/permissions";
import type { FileNode, FolderNode, LinkNode } from "../../../targets/host/desired/types";
import { type AclPatch, applyPatch } from "../../../targets/host/state/acl-patch";
import type { Inode } from "../../../targets/host/state/facts";
import { BATCH, readInodes, writePermissions } from "../../linux/acls";
import { at, closing, codeOf, HANDLE, inFolderOf, listPath, openFolder, unlessMissing } from "../../linux/descriptors";
import { closeAll, type Handle, hasAcl, statForChange } from "../../linux/inodes";
import { inherited, run } from "../../linux/programs";
import { isStaged, keptName, stagedName } from "../../linux/temporary";

function exists(entry: string): boolean {
  return fs.lstatSync(entry, { throwIfNoEntry: false }) !== undefined;
}

/** Closed to all but its owner; a later step opens it. */
export function makeFolder({ path, loose, permissions }: FolderNode): void {
  inFolderOf(path, (entry) => {
    // The ledger's folders are there already, and so may be a folder or a file that a clone has brought.
    const found = fs.lstatSync(entry, { throwIfNoEntry: false });
    if (found?.isDirectory() || (loose && found?.isFile())) return;
    fs.mkdirSync(entry, 0o700);
    if (!loose) return;
    closing(fs.openSync(entry, HANDLE | fs.constants.O_DIRECTORY), (folder) => {
      if (fs.fstatSync(folder).uid !== 0 || fs.readdirSync(at(folder)).length > 0) throw swapped(path);
      fs.chownSync(at(folder), permissions.uid, permissions.gid);
      if (modeBits(permissions) !== 0o700) fs.chmodSync(at(folder), modeBits(permissions));
    });
  });
}

function swapped(path: string): Error {
  return new Error(`${quoted(path)} was replaced while we worked on it`);
}

/** Each file gets its content and permissions under a staged name, and then takes its place whole. */
export function writeFiles(steps: readonly { node: FileNode; replaces: boolean }[]): void {
  for (const some of chunks(steps, BATCH / 2)) {
    const staged: { descriptor: number; folder: number; name: string; node: FileNode; replaces: boolean }[] = [];
    const folders = new Map<string, number>();
    try {
      for (const { node, replaces } of some) {
        const parent = posix.dirname(node.path);
        const [folder, name] = [folders.get(parent) ?? openFolder(parent), stagedName()];
        folders.set(parent, folder);
        const descriptor = fs.openSync(at(folder, name), "wx", 0o600);
        staged.push({ descriptor, folder, name, node, replaces });
        fs.writeFileSync(descriptor, node.content);
      }
      writePermissions(staged.map(({ descriptor, node }) => ({ descriptor, permissions: node.permissions })));
      for (const { folder, name, node, replaces } of staged) {
        const entry = at(folder, posix.basename(node.path));
        if (!replaces && exists(entry)) setAside(node.path);
        fs.renameSync(at(folder, name), entry);
      }
    } catch (error) {
      for (const { folder, name } of staged) unlessMissing(() => fs.unlinkSync(at(folder, name)));
      throw error;
    } finally {
      closeAll([...staged, ...[...folders.values()].map((descriptor) => ({ descriptor }))]);
    }
  }
}

export function makeLink({ path, target }: LinkNode): void {
  inFolderOf(path, (entry) => {
    if (exists(entry)) setAside(path);
    fs.symlinkSync(target, entry);
  });
}

function openHandle(path: string): Handle {
  return inFolderOf(path, (entry) => {
    const descriptor = fs.openSync(entry, HANDLE);
    return { descriptor, stat: statForChange(fs.fstatSync(descriptor), entry) };
  });
}

export function setPermissions(steps: readonly { path: string; permissions: Permissions }[]): void {
  for (const some of chunks(steps, BATCH)) {
    const handles = some.map(({ path, permissions }) => ({ path, permissions, ...openHandle(path) }));
    const unsafe = handles.find(({ stat }) => stat.type !== "folder" && (stat.type !== "file" || stat.links > 1));
    if (unsafe) throw swapped(unsafe.path);
    writePermissions(handles);
    closeAll(handles);
  }
}

/** Reads each inode again, through its handle, so that the patch applies to its current ACL. */
export function adjust(steps: readonly { path: string; patch: AclPatch }[]): void {
  for (const some of chunks(steps, BATCH)) {
    const handles = some.flatMap(({ path, patch }) => unlessMissing(() => [{ patch, ...openHandle(path) }]) ?? []);
    const found = handles.filter(({ stat }) => hasAcl(stat));
    const inodes = readInodes(found.map(({ descriptor }) => descriptor));
    writePermissions(
      found.map(({ descriptor, stat: { links }, patch }, index) => ({
        descriptor,
        permissions: applyPatch({ ...(inodes[index] as Inode), links }, patch),
      })),
    );
    closeAll(handles);
  }
}

/** A folder that holds somebody's files stays. */
export function remove(path: string, folder: boolean): void {
  try {
    unlessMissing(() => inFolderOf(path, (entry) => (folder ? fs.rmdirSync(entry) : fs.unlinkSync(entry))));
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY") throw error;
  }
}

/** Renames a file that is in our way, so that nothing is deleted. */
export function setAside(path: string): void {
  inFolderOf(path, (entry) => fs.renameSync(entry, keptName(entry)));
}

export function move(from: string, to: string): void {
  inFolderOf(from, (source) => inFolderOf(to, (target) => fs.renameSync(source, target)));
}

/** GNU rm works on descriptors too, and follows no link. */
export function removeTree(path: string): void {
  inFolderOf(path, (_, folder) => {
    run(["rm", "-rf", "--one-file-system", "--", `${inherited(0)}/${posix.basename(path)}`], { descriptors: [folder] });
  });
}

export function clearLeftovers(folders: readonly string[]): void {
  for (const folder of folders) {
    for (const name of listPath(folder).filter((one) => isStaged(`/${one}`))) {
      const path = `${folder}/${name}`;
      const stats = unlessMissing(() => inFolderOf(path, (entry) => fs.lstatSync(entry)));
      if (!stats) continue;
      if (!stats.isDirectory()) remove(path, false);
      else if (stats.uid === 0) removeTree(path);
    }
  }
}
