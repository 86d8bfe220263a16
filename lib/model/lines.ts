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
