import { markdownLines } from "../model/lines";
import { tokensOf } from "../workspace/tokens";
import type { Loaded, Remark } from "./cost";

const LARGE_IMPORT_TOKENS = 500;
/** Shorter lines repeat by chance. */
const FEWEST_WORDS = 4;

/** The criteria of the terseness contract that need no judgement. */
export function* tersenessOf(files: readonly Loaded[]): Iterable<Remark> {
  const seen = new Map<string, string>();
  for (const { path, text, importedBy } of files) {
    const tokens = tokensOf(text);
    if (importedBy !== undefined && tokens >= LARGE_IMPORT_TOKENS)
      yield {
        kind: "large-import",
        path,
        message: `is imported, at ${tokens} tokens a run; point to it in prose instead`,
      };
    let line = 0;
    for (const [content, fenced] of markdownLines(text)) {
      line++;
      if (fenced) continue;
      if (/<!--|^\s*(\/\/\s|#+\s*(TODO|FIXME)\b)/.test(content.replace(/`[^`]*`/g, "")))
        yield { kind: "commented-out", path, line, message: "is commented out; remove it" };
      const words = content.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
      if (words.length < FEWEST_WORDS || content.startsWith("#")) continue;
      const first = seen.get(words.join(" "));
      if (first === undefined) seen.set(words.join(" "), `${path}:${line}`);
      else yield { kind: "repeated-line", path, line, message: `repeats ${first}; keep one` };
    }
  }
}
