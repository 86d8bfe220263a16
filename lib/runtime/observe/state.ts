import { fstatSync, openSync, readlinkSync } from "node:fs";
import { posix } from "node:path";
import { chunks, unique } from "../../model/collections";
import { digestOf } from "../../model/digest";
import type { DesiredHost, Node } from "../../targets/host/desired/types";
import { HOST } from "../../targets/host/host-paths";
import { locator } from "../../targets/host/plan/locations";
import { staleFiles } from "../../targets/host/plan/marks";
import { taskLogs } from "../../targets/host/plan/tasks";
import type { Inode, Observed, UnitState } from "../../targets/host/state/facts";
import { BATCH } from "../system/acls";
import { isAppendOnly } from "../system/append-only";
import { at, HANDLE, inFolderOf, openPath, readHandle, toStat, unlessMissing } from "../system/descriptors";
import { loadedFirewall } from "../system/firewall";
import { closeAll, withInodes } from "../system/inodes";
import type { Sweeper } from "../system/sweeps";
import { isBusy, showUnits } from "../system/units";

/** Larger than any file that we write. */
const LARGEST_MANAGED = 128 * 1024 * 1024;
const LARGEST_TOPPED_UP = 1024 * 1024;

/** Reads all that the declaration manages, in a few calls however many brains there are. */
export function observeState(desired: DesiredHost, sweeper: Sweeper): Observed {
  const walked = [...desired.regions.values()].filter((region) => region.deep ?? region.children);
  return {
    inodes: observeInodes(desired),
    deviations: new Map(walked.map((region) => [region.path, sweeper.observe(region)])),
    units: observeUnits(desired),
    appendOnly: new Set(Object.values(taskLogs(desired)).flat().filter(isAppendOnly)),
    firewall: (desired.network.firewall ?? desired.context.facts.ledger?.firewall) && loadedFirewall(),
  };
}

function observeInodes(desired: DesiredHost): Map<string, Inode> {
  const locate = locator(desired);
  const stale = new Set(staleFiles(desired).map(({ path }) => path));
  const inodes = new Map<string, Inode>();
  for (const paths of chunks(unique([...desired.nodes.keys(), ...desired.regions.keys(), ...stale]), BATCH)) {
    // Parents come first, so most paths take one open, below a handle that is there already.
    const opened = new Map<string, number | undefined>();
    const handles = paths.flatMap((path) => {
      const [here, parent] = [locate(path), posix.dirname(locate(path))];
      const folder = opened.get(parent);
      const open = (): number =>
        folder === undefined ? openPath(here) : openSync(at(folder, posix.basename(here)), HANDLE);
      const descriptor = folder === undefined && opened.has(parent) ? undefined : unlessMissing(open);
      const stat = descriptor === undefined ? undefined : toStat(fstatSync(descriptor));
      opened.set(here, stat?.type === "folder" ? descriptor : undefined);
      return descriptor === undefined || !stat ? [] : [{ path, descriptor, stat }];
    });
    for (const { path, descriptor, inode } of withInodes(handles)) {
      const node = desired.nodes.get(path);
      const wanted = stale.has(path) || (node !== undefined && node.type !== "folder");
      inodes.set(locate(path), { ...inode, ...(wanted && contentOf(locate(path), descriptor, inode, node)) });
    }
    closeAll(handles);
  }
  return inodes;
}

function contentOf(
  path: string,
  descriptor: number,
  inode: Inode,
  node: Node | undefined,
): Pick<Inode, "digest" | "content"> {
  if (inode.type === "link") return { digest: digestOf(inFolderOf(path, (entry) => readlinkSync(entry))) };
  const edits = node?.type === "file" ? node.edits : undefined;
  if (edits === "keep") return {};
  if (edits === "prepend") {
    // We write it back as its owner's, so it must be theirs already.
    const isTheirs = node?.type === "file" && inode.uid === node.permissions.uid && inode.links === 1;
    return { content: isTheirs ? readOwnersFile(descriptor) : undefined };
  }
  const content = readHandle(descriptor, LARGEST_MANAGED);
  return { digest: content && digestOf(content) };
}

/** Its owner can make the read fail, with a lease, and must not stop a run that way. */
function readOwnersFile(descriptor: number): Buffer | undefined {
  try {
    return readHandle(descriptor, LARGEST_TOPPED_UP);
  } catch {
    return undefined;
  }
}

function observeUnits({ units, context: { facts } }: DesiredHost): Map<string, UnitState> {
  const names = unique([...units.map(({ name }) => name), ...Object.keys(facts.ledger?.units ?? {})]);
  if (names.length === 0 || !facts.systemd) return new Map();
  const shown = showUnits(names, ["ActiveState"]);
  // systemd's own UnitFileState is cached, and misses a link that was removed by hand.
  const enabled = new Set(
    ["multi-user", "timers"].flatMap((target) => facts.list(`${HOST.units}/${target}.target.wants`)),
  );
  return new Map(
    names.map((name, index) => [name, { enabled: enabled.has(name), active: isBusy(shown[index]?.ActiveState) }]),
  );
}
