import { posix } from "node:path";
import { LIMITS } from "../model/limits";
import { markdownLines } from "../model/lines";

const DEEPEST = 16;

/**
 * A file with each line that is only `@path` replaced by that file, as no harness follows such imports for a job.
 * Each file comes once. If `flaw` returns, the import is left out.
 */
export function inlineImports(
  start: string,
  read: (path: string) => string | undefined,
  flaw: (path: string, problem: string, fix: string) => void,
): string {
  const seen = new Set<string>();
  const lines: string[] = [];
  let length = 0;

  function add(path: string, chain: readonly string[]): void {
    const names = (): string => [...chain, path].map((one) => posix.basename(one)).join(" -> ");
    if (chain.includes(path)) return flaw(path, `imports itself (${names()})`, "remove one of those imports");
    if (chain.length > DEEPEST) return flaw(path, `is more than ${DEEPEST} imports deep`, "import it from higher up");
    if (seen.has(path)) return;
    seen.add(path);
    const text = read(path) ?? "";
    if ((length += text.length) > LIMITS.textLength)
      return flaw(
        path,
        `takes the text past ${LIMITS.textLength} characters`,
        "make it knowledge, which is read on demand",
      );
    for (const [line, fenced] of markdownLines(text.trimEnd())) {
      const target = fenced ? undefined : /^\s*@(\S+\.\w+)\s*$/.exec(line)?.[1];
      if (target === undefined) lines.push(line);
      else add(posix.resolve(posix.dirname(path), target), [...chain, path]);
    }
  }
  add(start, []);
  return lines.join("\n");
}
