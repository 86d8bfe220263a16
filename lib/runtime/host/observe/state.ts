import { unique } from "../../../core/collections";
import { digestOf } from "../../../core/text";
import type { DesiredHost, Node } from "../../../targets/host/desired/types";
import { contentDigest, staleFiles, taskLogs } from "../../../targets/host/plan/files";
import { locator } from "../../../targets/host/plan/work";
import type { Inode, Observed, UnitState } from "../../../targets/host/state/facts";
import type { Ledger } from "../../../targets/host/state/ledger";
import { HOST, jobUnit, retryUnit } from "../../../targets/paths";
import { observeAccounts } from "../../linux/accounts";
import { readPaths } from "../../linux/acls";
import { loadedFirewall } from "../../linux/firewall";
import { isAppendOnly } from "../../linux/inodes";
import { rawOf } from "../../linux/raw-paths";
import type { Sweeper } from "../../linux/sweeps";
import { isBusy, showUnits } from "../../linux/systemd";
import { accountKeys } from "./facts";

/** Larger than any file that we write. */
const LARGEST_MANAGED = 128 * 1024 * 1024;
const LARGEST_TOPPED_UP = 1024 * 1024;

/** Reads all that the declaration manages, in a few calls however many brains there are. */
export function observeState(desired: DesiredHost, sweeper: Sweeper): Observed {
  return {
    inodes: observeInodes(desired),
    deviations: observeRegions(desired, sweeper),
    units: observeUnits(desired),
    appendOnly: new Set(Object.values(taskLogs(desired)).flat().filter(isAppendOnly)),
    firewall: observeFirewall(desired),
  };
}

export function observeRegions({ regions }: DesiredHost, sweeper: Sweeper): Observed["deviations"] {
  const walked = [...regions.values()].filter((region) => region.deep ?? region.children);
  return new Map(walked.map((region) => [region.path, sweeper.observe(region)]));
}

/** What the proof cannot probe. Only policy gates depend on a file's content. */
export function observeUnprobed(desired: DesiredHost): Pick<Observed, "inodes" | "firewall"> {
  const hasGates = Object.keys(desired.context.model.policies).length > 0;
  return { inodes: hasGates ? observeInodes(desired) : new Map(), firewall: observeFirewall(desired) };
}

/** The desired state, with the accounts as they are after an apply that leaves `ledger`. */
export function afterApply(desired: DesiredHost, ledger: Ledger): DesiredHost {
  const { model, facts } = desired.context;
  const accounts = observeAccounts(accountKeys(model, facts.ledger, facts.overrides));
  return { ...desired, context: { ...desired.context, facts: { ...facts, ...accounts, ledger } } };
}

function observeFirewall({ network, context }: DesiredHost): Observed["firewall"] {
  return (network.firewall ?? context.facts.ledger?.firewall) && loadedFirewall();
}

function observeInodes(desired: DesiredHost): Map<string, Inode> {
  const locate = locator(desired);
  const stale = new Set(staleFiles(desired).map(({ path }) => path));
  const paths = unique([...desired.nodes.keys(), ...desired.regions.keys(), ...stale]);
  const byRawPath = new Map(paths.map((path) => [rawOf(locate(path)), path]));
  const limits = [...byRawPath].map(
    ([raw, path]) => [raw, mostToRead(desired.nodes.get(path), stale.has(path))] as const,
  );
  const inodes = new Map<string, Inode>();
  readPaths(new Map(limits), (rawPath, inode, content) => {
    const path = byRawPath.get(rawPath) as string;
    inodes.set(locate(path), content ? { ...inode, ...contentOf(desired.nodes.get(path), inode, content) } : inode);
  });
  return inodes;
}

function mostToRead(node: Node | undefined, isStale: boolean): number {
  if (node?.type === "file" && node.edits === "keep") return 0;
  if (node?.type === "file" && node.edits === "prepend") return LARGEST_TOPPED_UP;
  return isStale || (node && node.type !== "folder") ? LARGEST_MANAGED : 0;
}

function contentOf(node: Node | undefined, inode: Inode, content: Buffer): Pick<Inode, "digest" | "content"> {
  if (inode.type === "link" || node?.type !== "file") return { digest: digestOf(content) };
  // We write it back owned by that account, so only keep it if the account owns it now.
  if (node.edits === "prepend") return inode.uid === node.permissions.uid && inode.links === 1 ? { content } : {};
  return { digest: content.equals(node.content) ? contentDigest(node.content) : digestOf(content) };
}

function observeUnits({ units, context: { facts } }: DesiredHost): Map<string, UnitState> {
  const names = unique([...units.map(({ name }) => name), ...Object.keys(facts.ledger?.units ?? {})]);
  if (names.length === 0 || !facts.systemd) return new Map();
  const shown = showUnits([...names, `${retryUnit(jobUnit("*", "*"))}.timer`], ["Id", "ActiveState"]);
  // A daemon that waits for its next try is as declared.
  const retried = new Set(shown.slice(names.length).flatMap(({ Id, ActiveState }) => (isBusy(ActiveState) ? Id : [])));
  const isActive = (name: string, index: number): boolean =>
    isBusy(shown[index]?.ActiveState) || retried.has(retryUnit(name).replace(/service$/, "timer"));
  // systemd's own UnitFileState is cached, and misses a link that was removed by hand.
  const enabled = new Set(
    ["multi-user", "timers"].flatMap((target) => facts.list(`${HOST.units}/${target}.target.wants`)),
  );
  return new Map(names.map((name, index) => [name, { enabled: enabled.has(name), active: isActive(name, index) }]));
}
