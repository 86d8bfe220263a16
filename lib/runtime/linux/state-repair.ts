import { chmodSync, fstatSync, renameSync } from "node:fs";
import { chunks } from "../../core/collections";
import type { Layout } from "../../core/layout";
import { isBelow, isWithin } from "../../core/paths";
import { plain } from "../../targets/access/permissions";
import { BATCH, readInodes, writePermissions } from "./acls";
import { at, closing, inFolderOf, listPath, openFolder, openPath, toStat, unlessMissing } from "./descriptors";
import { closeAll } from "./inodes";
import { keptName, originalName } from "./temporary";

/**
 * The harden of Horizon AIOS opens all of `brains` to the humans, the ledger's folder included. This closes that again.
 * The folder's own ACL is left to the plan, so that a repair that was cut short is repeated. The files in `rewritten`
 * stay marked as open until the caller replaces them.
 */
export function repairState(layout: Layout, rewritten: readonly string[]): void {
  const wasOpened = closing(openFolder(layout.state), (folder) => {
    const isOpen = (fstatSync(folder).mode & 0o077) !== 0;
    if (isOpen) chmodSync(at(folder), 0o700);
    return isOpen || readInodes([folder]).some(({ access }) => access.named.size > 0);
  });
  if (wasOpened) closeInside(layout.state, layout, rewritten);
}

/** From the top down, so that nobody can still change the folder that is being read. */
function closeInside(folder: string, layout: Layout, rewritten: readonly string[]): void {
  for (const names of chunks(listPath(folder), BATCH)) {
    const handles = names.flatMap((name) => {
      const path = `${folder}/${name}`;
      const descriptor = originalName(name) === name ? unlessMissing(() => openPath(path)) : undefined;
      return descriptor === undefined ? [] : [{ path, descriptor, stat: toStat(fstatSync(descriptor)) }];
    });
    const ours = handles.filter(({ path, stat: { type, uid, links } }) => {
      const isPlain = type === "folder" ? !rewritten.includes(path) : type === "file" && links === 1;
      const isPlanted = !isPlain || (uid !== 0 && !isWithin(path, layout.usage) && !isBelow(path, layout.archive));
      if (isPlanted) inFolderOf(path, (entry) => renameSync(entry, keptName(entry)));
      // An archived workspace keeps the permissions that it will need if its brain returns.
      return !isPlanted && !rewritten.includes(path) && !(folder === layout.archive && type === "folder");
    });
    writePermissions(
      ours.map((one) => ({ ...one, permissions: plain(one.stat, one.stat.type === "folder" ? 0o700 : 0o600) })),
    );
    closeAll(handles);
    for (const { path } of ours.filter(({ stat }) => stat.type === "folder")) closeInside(path, layout, rewritten);
  }
}
