import { readFileSync } from "node:fs";
import { refuse } from "../model/faults";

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
