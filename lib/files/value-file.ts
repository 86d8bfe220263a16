import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { type Fault, label, refuse, refuseAny } from "../model/faults";
import { mustQuietly, parse } from "../model/parse";

export const LARGEST_VALUE = 1024 * 1024;
const value = z.union(
  [
    z
      .string()
      .check(
        mustQuietly(
          (text) => !text.includes("\0") && text.length <= LARGEST_VALUE,
          "holds a NUL or is over 1 MB",
          "give text",
        ),
      ),
    z.pipe(z.union([z.number(), z.boolean()]), z.transform(String)),
  ],
  { error: "give a string" },
);
export const valueMap = z.record(z.string(), value);

/** Reads a JSON file that may hold secrets. */
export function readValueFile(construct: string, source: string | number): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(source === "/dev/stdin" ? 0 : source)));
  } catch (error) {
    // The parser's own message would quote the secret.
    const problem =
      error instanceof SyntaxError
        ? "is not JSON in UTF-8"
        : `cannot be read (${(error as NodeJS.ErrnoException).code})`;
    return refuse({ construct, field: "file", problem, fix: 'give a file such as {"name": "value"}' });
  }
}

/** The file of `--params` or `--secrets`. */
export function readValueMap(flag: string, file: string): Record<string, string> {
  const [construct, faults]: [string, Fault[]] = [label(`File of ${flag}`, file), []];
  const values = parse(valueMap, readValueFile(construct, file), construct, faults, "content");
  refuseAny(faults);
  return values ?? {};
}
