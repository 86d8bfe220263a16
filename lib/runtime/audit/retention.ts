import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync, unlinkSync } from "node:fs";
import { type Fault, label, quoted, refuseAny } from "../../core/faults";
import { type Layout, layoutOf, LOG_STREAMS, logFolder, ownLogFolders } from "../../core/layout";
import type { Model } from "../../model/model";
import { at, closing, openFolder, readPath, unlessMissing } from "../linux/descriptors";
import { fits } from "../linux/errors";
import { bytesOf, rawOf } from "../linux/raw-paths";
import { readAnchor, writeAnchor } from "./anchors";
import { type Fields, recordActivity, withActivityLock } from "./chain";
import { type FileTail, readTails } from "./day-files";

const DAY = 24 * 3600 * 1000;
const MEGABYTE = 1024 * 1024;
const SPARED = [".gitkeep", "README.md", "index.md"];
const DEEPEST = 32;

/** 0 turns a limit off. Handoffs are kept unless somebody sets a size. */
const DEFAULTS = {
  AIOS_LOG_MAX_DAYS: 30,
  AIOS_LOG_MAX_SIZE_MB: 10,
  AIOS_LOG_MAX_ROTATIONS: 5,
  AIOS_OBJECTIVES_MAX_DAYS: 90,
  AIOS_HANDOFFS_MAX_SIZE_MB: 0,
};
type Settings = typeof DEFAULTS;

/** The declaration wins over the host's `aios_local.conf`. A value that cannot be read deletes nothing. */
function readSettings({ monitor }: Model, layout: Layout): Settings {
  const path = `${layout.etc}/aios_local.conf`;
  const settings = { ...DEFAULTS };
  const faults: Fault[] = [];
  const addFault = (line: number, problem: string, fix: string): void =>
    void faults.push({ construct: label("Settings", path), field: `line ${line}`, problem, fix });
  for (const [index, line] of new TextDecoder()
    .decode(readPath(path, MEGABYTE))
    .split(/\r\n?|\n/)
    .entries()) {
    if (line.includes("\0") && faults.length === 0) addFault(index + 1, "is not UTF-8", "save the file as UTF-8");
    const [, name = "", written = ""] = /^\s*(?:export\s+)?(\w+)\s*=([^#]*)/.exec(line) ?? [];
    const value = written.trim().replace(/^(["'])(.*)\1$/, "$2");
    if (!(name.toUpperCase() in DEFAULTS) || value === "") continue;
    if (/^\d+$/.test(value)) settings[name.toUpperCase() as keyof Settings] = Number(value);
    else addFault(index + 1, `${quoted(value)} is not a whole number`, `correct ${name}`);
  }
  refuseAny(faults);
  return {
    ...settings,
    AIOS_LOG_MAX_DAYS: monitor.retentionDays ?? settings.AIOS_LOG_MAX_DAYS,
    AIOS_OBJECTIVES_MAX_DAYS: monitor.objectivesDays ?? settings.AIOS_OBJECTIVES_MAX_DAYS,
    AIOS_HANDOFFS_MAX_SIZE_MB: monitor.handoffsMegabytes ?? settings.AIOS_HANDOFFS_MAX_SIZE_MB,
  };
}

interface File {
  /** One character for each byte. */
  readonly folder: string;
  readonly name: string;
  readonly size: number;
  readonly mtimeMs: number;
}

function inRawFolder<T>(folder: string, work: (entry: (name: string) => Buffer) => T): T | undefined {
  return unlessMissing(() =>
    closing(openFolder(folder, "latin1"), (descriptor) => work((name) => bytesOf(at(descriptor, name)))),
  );
}

function filesBelow(folder: string, skipped: readonly string[], depth: number = 0): File[] {
  const found = inRawFolder(folder, (entry) =>
    readdirSync(entry("."), "latin1").map((name) => ({
      name,
      stats: lstatSync(entry(name), { throwIfNoEntry: false }),
    })),
  );
  return (found ?? []).flatMap(({ name, stats }) => {
    const path = `${folder}/${name}`;
    if (stats?.isDirectory())
      return depth < DEEPEST && !skipped.includes(path) ? filesBelow(path, skipped, depth + 1) : [];
    return stats?.isFile() && !SPARED.includes(name)
      ? [{ folder, name, size: stats.size, mtimeMs: stats.mtimeMs }]
      : [];
  });
}

function rotate({ folder, name }: File, copies: number): void {
  inRawFolder(folder, (entry) => {
    for (let copy = copies; copy >= 1; copy--) {
      const from = entry(copy === 1 ? name : `${name}.${copy - 1}`);
      if (existsSync(from)) renameSync(from, entry(`${name}.${copy}`));
    }
  });
}

type Expired = (file: { mtimeMs: number }) => boolean;

const olderThan =
  (days: number): Expired =>
  (file) =>
    days > 0 && file.mtimeMs < Date.now() - days * DAY;

/** A file dated in the future, or before its predecessor, had a wrong clock. It expires when the next file does. */
function expiredAmong(files: readonly FileTail[], expired: Expired): FileTail[] {
  let [count, latest] = [0, -Infinity];
  for (const [index, { path }] of files.entries()) {
    const stats = lstatSync(path);
    if (stats.mtimeMs > Date.now() || stats.mtimeMs < latest) continue;
    if (!expired(stats)) break;
    [count, latest] = [index + 1, stats.mtimeMs];
  }
  return files.slice(0, count);
}

/** Deletes whole day files, oldest records first. The chain's new start is saved before each deletion. */
function pruneChains(logs: string, expired: Expired): string[] {
  return LOG_STREAMS.flatMap((stream) => {
    const old = expiredAmong(readTails(logs, stream).slice(0, -1), expired);
    for (const { path, link } of old) {
      if (link && link.seq > (readAnchor(logs, stream, "pruned")?.seq ?? 0))
        withActivityLock(logs, () => writeAnchor(logs, stream, "pruned", link));
      rmSync(path);
    }
    return old.map(({ path }) => path);
  });
}

/** Prepares a folder for the chains of one container, and applies the retention to them now and each day. */
export function keepChains(root: string, logs: string, days: number = DEFAULTS.AIOS_LOG_MAX_DAYS): void {
  const upkeep = (): unknown =>
    fits(() => {
      mkdirSync(logFolder(logs, "state"), { recursive: true, mode: 0o700 });
      const records = pruneChains(logs, olderThan(days)).map((src) => ({ event: "pruned", src }));
      if (records.length > 0) recordActivity(root, records, logs);
    });
  upkeep();
  setInterval(upkeep, DAY).unref();
}

/** Applies the retention settings, and records each deletion, with those in `others`. Returns how many there were. */
export function prune(model: Model, others: readonly string[] = []): number {
  const layout = layoutOf(model.root);
  const settings = readSettings(model, layout);
  const ours = ownLogFolders(layout.logs).map(rawOf);
  const plainLogs = (): File[] => filesBelow(rawOf(layout.logs), ours);

  const largest = settings.AIOS_LOG_MAX_SIZE_MB * MEGABYTE || Infinity;
  for (const file of plainLogs().filter(({ name, size }) => name.endsWith(".log") && size > largest))
    rotate(file, settings.AIOS_LOG_MAX_ROTATIONS);

  let room = settings.AIOS_HANDOFFS_MAX_SIZE_MB * MEGABYTE;
  const handoffs =
    room > 0 ? filesBelow(rawOf(`${model.root}/handoffs`), []).sort((a, b) => b.mtimeMs - a.mtimeMs) : [];
  const expiredFiles = [
    ...plainLogs().filter(olderThan(settings.AIOS_LOG_MAX_DAYS)),
    ...filesBelow(rawOf(`${model.root}/objectives`), []).filter(olderThan(settings.AIOS_OBJECTIVES_MAX_DAYS)),
    ...handoffs.filter(({ size }) => (room -= size) < 0),
  ];
  for (const { folder, name } of expiredFiles) inRawFolder(folder, (entry) => unlinkSync(entry(name)));

  const paths = [
    ...others,
    ...pruneChains(layout.logs, olderThan(settings.AIOS_LOG_MAX_DAYS)),
    ...expiredFiles.map(({ folder, name }) => bytesOf(`${folder}/${name}`).toString()),
  ];
  recordActivity(
    model.root,
    paths.map((src): Fields => ({ event: "pruned", src })),
  );
  return paths.length;
}
