import { createReadStream } from "node:fs";
import type { LogStream } from "../../posture/layout";
import { type AuditRecord, dayFiles, hashHolds, type Link, parseRecord, readAnchor } from "./chain";

export interface Line {
  readonly file: string;
  readonly number: number;
  readonly text: string;
  readonly record?: AuditRecord;
}

/** A stream's lines, oldest first. A last line with no newline is still being written, and is left out. */
export async function* linesOf(logs: string, stream: LogStream): AsyncIterable<Line> {
  for (const file of dayFiles(logs, stream)) {
    let [rest, number] = ["", 0];
    for await (const chunk of createReadStream(file, "utf8") as AsyncIterable<string>) {
      const texts = (rest + chunk).split(/\r?\n/);
      rest = texts.pop() ?? "";
      for (const text of texts)
        if (++number && text.trim() !== "") yield { file, number, text, record: parseRecord(text) };
    }
  }
}

export interface ChainVerdict {
  readonly stream: LogStream;
  readonly records: number;
  /** Lines from before the chain began, as an adopted install has. */
  readonly unchained: number;
  readonly head?: Link;
  readonly breaks: string[];
}

const MOST_BREAKS = 100;

export async function verifyChain(logs: string, stream: LogStream): Promise<ChainVerdict> {
  const [anchor, pruned] = [readAnchor(logs, stream, "head"), readAnchor(logs, stream, "pruned")];
  const breaks: string[] = [];
  const report = (text: string): void => void (breaks.length < MOST_BREAKS && breaks.push(text));
  let [records, unchained] = [0, 0];
  let last: Link | undefined;

  for await (const { file, number, text, record } of linesOf(logs, stream)) {
    const here = `${file}:${number}`;
    if (record?.seq === undefined || record.hash === undefined) {
      if (last || !readAnchor(logs, stream, "inherited"))
        report(`${here}: edited or inserted; it is not a chained record`);
      else unchained++;
      continue;
    }
    records++;
    // Retention notes what it will delete first, so a chain may start before that note, but never after it.
    const expected = last ? last.seq + 1 : Math.min(record.seq, (pruned?.seq ?? 0) + 1);
    if (!hashHolds(text)) report(`${here}: edited; record ${record.seq} does not match its hash`);
    else if (record.seq < expected)
      report(`${here}: reordered or repeated; record ${record.seq} follows ${expected - 1}`);
    else if (record.seq > expected) report(`${here}: records ${expected} to ${record.seq - 1} were removed or moved`);
    else if (last && record.prev !== last.hash)
      report(`${here}: the record before it was edited, and its hash with it`);
    else if (record.seq === anchor?.seq && record.hash !== anchor.hash)
      report(`${here}: edited; it is not the newest record as written`);
    if (record.seq >= expected) last = { seq: record.seq, hash: record.hash };
  }
  const reached = last?.seq ?? pruned?.seq ?? 0;
  if (anchor && anchor.seq > reached)
    report(`${stream}: records ${reached + 1} to ${anchor.seq} were removed from the end`);
  return { stream, records, unchained, head: last, breaks };
}
