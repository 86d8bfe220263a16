import type { FaultCode } from "../../core/faults";
import { CONTEXT } from "./language";

const PATTERNS = {
  arrow: "-{1,2}>|→",
  context: CONTEXT,
  dash: "-",
  label: String.raw`\*\*[^*\n]{1,64}(?::\*\*|\*\*:)`,
  string: String.raw`"(?:[^"\\\n]|\\.)*"`,
  code: "`[^`\\n]*`",
  mark: String.raw`[()[\],;:]`,
  word: String.raw`(?:[^\s()[\],;:\u2192-]|-(?!-?>))+`,
};
const KINDS = Object.keys(PATTERNS) as (keyof typeof PATTERNS)[];

export interface Token {
  readonly kind: (typeof KINDS)[number] | "end";
  readonly text: string;
  /** Offsets in the whole source. */
  readonly start: number;
  readonly end: number;
  readonly startsLine: boolean;
}

/** A fault of syntax, at an offset in the source. */
export class SaillError extends Error {
  constructor(
    readonly offset: number,
    readonly problem: string,
    readonly fix: string,
    readonly code?: FaultCode,
  ) {
    super(problem);
  }
}

const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind]})`).join("|"), "iuy");

/** Splits `text` into tokens. It must already be normalized, and starts at `offset` in the source. */
export function tokenize(text: string, offset: number, comments: boolean): Token[] {
  const tokens: Token[] = [];
  let startsLine = true;
  for (let at = 0; at < text.length;) {
    if (text[at] === " " || text[at] === "\n") {
      if (text[at++] === "\n") startsLine = true;
    } else if (comments && text[at] === "#" && opensComment(text, at, startsLine, tokens.at(-1))) {
      const end = text.indexOf("\n", at);
      at = end < 0 ? text.length : end;
    } else {
      TOKEN.lastIndex = at;
      const [match = text.charAt(at), ...groups] = TOKEN.exec(text) ?? [];
      const kind = KINDS[groups.indexOf(match)] ?? "word";
      tokens.push({ kind, text: match, start: offset + at, end: offset + at + match.length, startsLine });
      at += match.length;
      startsLine = false;
    }
  }
  return tokens;
}

function opensComment(text: string, at: number, startsLine: boolean, previous?: Token): boolean {
  if (previous?.text === "(") return false;
  return startsLine || (text[at - 1] === " " && /^[\s#]?$/.test(text.charAt(at + 1)));
}

/** Whether the token is one of these words or marks, in any letter case. */
export function is(token: Token | undefined, ...texts: string[]): boolean {
  return token !== undefined && texts.includes(token.text.toLowerCase());
}

/** The tokens as they were written, on one line. */
export function spelling(tokens: readonly Token[]): string {
  return tokens.map(({ text, start }, i) => (start > (tokens[i - 1]?.end ?? start) ? ` ${text}` : text)).join("");
}

/** Drops trailing commas and semicolons. */
export function trimmed(tokens: readonly Token[]): Token[] {
  let end = tokens.length;
  while (is(tokens[end - 1], ",", ";")) end--;
  return tokens.slice(0, end);
}

/** The tokens' text. If it is a single quoted string, returns that string's content. */
export function textOf(tokens: readonly Token[]): string {
  const [first, second] = tokens;
  if (first?.kind !== "string" || second) return spelling(tokens);
  return first.text.slice(1, -1).replace(/\\(["\\])/g, "$1");
}
