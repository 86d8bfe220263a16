import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { label, refuse } from "../../model/faults";
import { ancestorsOf, isWithin } from "../../model/paths";
import type { Layout } from "../../posture/layout";
import { formatLedger, type Ledger, parseLedger } from "../../targets/host/state/ledger";
import { at, closing, inFolderOf, openFolder, readPath, statPath } from "./descriptors";

const LARGEST = 256 * 1024 * 1024;

function pathOf(layout: Layout): string {
  return `${layout.state}/ledger.json`;
}

export function readLedger(layout: Layout): Ledger | undefined {
  const path = pathOf(layout);
  const distrust = (problem: string, fix: string): never =>
    refuse({ construct: label("Ledger", path), field: "file", problem, fix });
  // The ledger tells root which accounts to delete, so only root may have written it.
  for (const [one, type] of [
    [layout.state, "folder"],
    [path, "file"],
  ] as const) {
    const stat = statPath(one);
    if (stat && (stat.type !== type || stat.uid !== 0 || stat.mode & 0o022)) {
      distrust(
        `${one} is not a ${type} that only root can write`,
        "find out who changed it; then chown root and chmod go-rwx it",
      );
    }
  }
  const content = readPath(path, LARGEST);
  if (!content && statPath(`${path}.copy`)) distrust("is missing", `copy ${path}.copy to it`);
  return content && parseLedger(path, content.toString());
}

/** Whole or not at all. A copy beside it is the way out of a damaged one. */
export function writeLedger(layout: Layout, ledger: Ledger): void {
  for (const folder of [...ancestorsOf(layout.state), layout.state].filter((path) => !statPath(path))) {
    const mask = process.umask(0);
    inFolderOf(folder, (entry) => mkdirSync(entry, isWithin(folder, layout.root) ? 0o700 : 0o755));
    process.umask(mask);
  }
  closing(openFolder(layout.state), (folder) => {
    const staged = at(folder, "ledger.json.new");
    try {
      for (const name of ["ledger.json", "ledger.json.copy"]) {
        closing(openSync(staged, "w", 0o600), (file) => {
          writeFileSync(file, formatLedger(ledger));
          fsyncSync(file);
        });
        renameSync(staged, at(folder, name));
      }
    } finally {
      rmSync(staged, { force: true });
    }
    const listing = openSync(at(folder), "r");
    fsyncSync(listing);
    closeSync(listing);
  });
}
