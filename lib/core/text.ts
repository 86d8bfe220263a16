import { createHash, hash } from "node:crypto";

export function withUnixLines(value: string): string {
  return value.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** Each line, and whether it is inside a fenced block. */
export function* markdownLines(text: string): Iterable<[line: string, fenced: boolean]> {
  let fence: string | undefined;
  for (const line of text.split("\n")) {
    const [, mark, rest] = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/.exec(line) ?? [];
    yield [line, fence !== undefined || mark !== undefined];
    if (fence === undefined) fence = mark;
    else if (mark?.startsWith(fence) && rest?.trim() === "") fence = undefined;
  }
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function listed(names: readonly string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function clipped(text: string, most: number): string {
  const points = [...text.slice(0, 2 * most + 2)];
  return points.length > most ? `${points.slice(0, most - 1).join("")}…` : text;
}

/** Puts user text on one line, and replaces terminal control characters and bidirectional overrides. */
export function oneLine(text: string): string {
  return text
    .replace(/[\s\u0085]+/g, " ")
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD")
    .trim();
}

export function shortPath(root: string, path: string): string {
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** What a piece of text means to the reader. A terminal shows each tone in its own colour. */
type Tone = "bad" | "warn" | "good" | "note" | "heading";
export type Span = string | { readonly tone: Tone; readonly text: string };
export type OutputLine = string | readonly Span[];
export type Style = (tone: Tone, text: string) => string;

/** A line that starts with `text` in a tone. */
export function toned(tone: Tone, text: string, rest: string = ""): Span[] {
  return [{ tone, text }, rest];
}

/** A table whose first row is a heading. */
export function headedTable(rows: readonly (readonly string[])[]): OutputLine[] {
  return table(rows).map((line, index) => (index === 0 ? toned("heading", line) : line));
}

export function plainText(line: OutputLine): string {
  return [line]
    .flat()
    .map((span) => (typeof span === "string" ? span : span.text))
    .join("");
}

/** Joins lines for a terminal. Control characters are replaced, because anyone can choose a file's name on a host. */
export function printable(lines: readonly OutputLine[], style: Style = (_, text) => text): string {
  const safe = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
  const render = (span: Span): string => (typeof span === "string" ? safe(span) : style(span.tone, safe(span.text)));
  return lines.map((line) => `${[line].flat().map(render).join("")}\n`).join("");
}

export function digestOf(content: string | Uint8Array): string {
  // The faster `hash` came with Node 20.12.
  return (hash as typeof hash | undefined)?.("sha256", content) ?? createHash("sha256").update(content).digest("hex");
}
