import {
  appendFileSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { digestOf } from "../../model/digest";
import { BRAND, layoutOf, logFolder, type LogStream } from "../../posture/layout";
import { closing, unlessMissing } from "../system/descriptors";
import { run } from "../system/programs";

/* Only root can write below logs/, so plain paths are safe here. */

export interface Link {
  readonly seq: number;
  readonly hash: string;
}

export type Fields = { readonly event: string } & Readonly<Record<string, unknown>>;
export type AuditRecord = Fields & Partial<Link> & { readonly ts?: string; readonly prev?: string };

const ORIGIN: Link = { seq: 0, hash: "" };
const HASH_FIELD = /,"hash":"([0-9a-f]{64})"\}$/;
/** Longer than any record. */
const TAIL_BYTES = 1024 * 1024;

/** A record's hash covers its whole line up to the hash, and so the previous record's hash too. */
export function hashHolds(line: string): boolean {
  const match = HASH_FIELD.exec(line);
  return match !== null && digestOf(`${line.slice(0, match.index)}}`) === match[1];
}

export function parseRecord(line: string): AuditRecord | undefined {
  try {
    const record = JSON.parse(line) as AuditRecord | null;
    return typeof record?.event === "string" ? record : undefined;
  } catch {
    return undefined;
  }
}

/** A stream's day files, oldest first. */
export function dayFiles(logs: string, stream: LogStream): string[] {
  const names = unlessMissing(() => readdirSync(logFolder(logs, stream))) ?? [];
  return names
    .filter((name) => new RegExp(`^${stream}_\\d{8}\\.log$`).test(name))
    .sort()
    .map((name) => `${logFolder(logs, stream)}/${name}`);
}

/**
 * Kept apart from a chain, so that cutting off or adding to either end shows: its newest record, the last that
 * retention deleted, and whether it began after lines of an adopted install.
 */
type Anchor = "head" | "pruned" | "inherited";

export function readAnchor(logs: string, stream: LogStream, end: Anchor): Link | undefined {
  const [seq, hash = ""] =
    unlessMissing(() => readFileSync(`${logFolder(logs, "state")}/${stream}.${end}`, "utf8"))?.split(/\s/) ?? [];
  return Number(seq) > 0 ? { seq: Number(seq), hash } : undefined;
}

export function writeAnchor(logs: string, stream: LogStream, end: Anchor, { seq, hash }: Link): void {
  const path = `${logFolder(logs, "state")}/${stream}.${end}`;
  writeFileSync(`${path}.new`, `${seq} ${hash}\n`, { mode: 0o640 });
  renameSync(`${path}.new`, path);
}

/** The last record of a file. A line that a crash or a full disk cut short was never a record, and goes. */
export function lastLink(path: string): Link | undefined {
  return closing(openSync(path, "r+"), (file) => {
    const { size } = fstatSync(file);
    const tail = Buffer.alloc(Math.min(size, TAIL_BYTES));
    readSync(file, tail, 0, tail.length, size - tail.length);
    const end = tail.lastIndexOf("\n") + 1;
    if (end < tail.length) ftruncateSync(file, size - tail.length + end);
    const { seq, hash } =
      parseRecord(tail.toString("utf8", tail.lastIndexOf("\n", Math.max(0, end - 2)) + 1, end)) ?? {};
    return seq === undefined || hash === undefined ? undefined : { seq, hash };
  });
}

/** Appends to one stream, as its only writer. */
export class Chain {
  private readonly logs: string;
  private head: Link;
  private newest: string;

  constructor(
    private readonly root: string,
    private readonly stream: LogStream,
  ) {
    this.logs = layoutOf(root).logs;
    this.newest = dayFiles(this.logs, stream).at(-1) ?? "";
    const [written, anchored] = [
      this.newest ? lastLink(this.newest) : undefined,
      readAnchor(this.logs, stream, "head"),
    ];
    // Going on from the anchor keeps a cut-off tail visible.
    this.head = [anchored, written].reduce<Link>((best, one) => (one && one.seq > best.seq ? one : best), ORIGIN);
    if (this.head === ORIGIN && this.newest && statSync(this.newest).size > 0)
      writeAnchor(this.logs, stream, "inherited", { seq: 1, hash: "" });
  }

  append(records: readonly Fields[]): void {
    if (records.length === 0) return;
    const ts = new Date().toISOString();
    let { seq, hash } = this.head;
    const lines = records.map((fields) => {
      const body = JSON.stringify({
        ts,
        source: BRAND,
        horizon_root: this.root,
        ...fields,
        format_version: 1,
        seq: ++seq,
        prev: hash,
      });
      hash = digestOf(body);
      return `${body.slice(0, -1)},"hash":"${hash}"}\n`;
    });
    const today = `${logFolder(this.logs, this.stream)}/${this.stream}_${ts.slice(0, 10).replaceAll("-", "")}.log`;
    // A clock that is set back must not put records before their predecessors.
    if (today > this.newest) this.newest = today;
    mkdirSync(logFolder(this.logs, this.stream), { recursive: true, mode: 0o700 });
    // Opened for each batch, so that a file that was moved away is not written on.
    closing(openSync(this.newest, "a", 0o640), (file) => {
      appendFileSync(file, lines.join(""));
      fdatasyncSync(file);
    });
    this.head = { seq, hash };
    writeAnchor(this.logs, this.stream, "head", this.head);
  }
}

/** Runs `work` as the only writer of the activity stream, to which many processes add. */
export function withActivityLock<T>(root: string, work: () => T): T {
  return closing(openSync(`${logFolder(layoutOf(root).logs, "state")}/activity.lock`, "a", 0o600), (lock) => {
    run(["flock", "3"], { descriptors: [lock] });
    return work();
  });
}

export function recordActivity(root: string, records: readonly Fields[]): void {
  withActivityLock(root, () => new Chain(root, "activity").append(records));
}
