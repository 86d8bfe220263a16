import type { Prose } from "./context-schema";
import { type Fault, isHorizonError, quoted } from "./faults";
import { text as textField } from "./fields";
import { withUnixLines } from "./lines";
import { ENGINE_PLACEHOLDER, parse } from "./parse";
import type { Content, StoredFile } from "./tool-schema";

/** The files beside a declaration. Each throws a `HorizonError` that says what is wrong with the path. */
export interface Sources {
  readonly text: (path: string) => string;
  /** With the files that it imports in their places. */
  readonly prose: (path: string) => string;
  /** The files of a folder. A single file gets the name `alone`, or else keeps its own. */
  readonly files: (path: string, alone?: string) => StoredFile[];
}

/** Reads what one construct names. A failure is a fault of that construct's field. */
export class SourceReader {
  constructor(
    private readonly sources: Sources | undefined,
    private readonly construct: string,
    private readonly faults: Fault[],
  ) {}

  complain(field: string, problem: string, fix: string): undefined {
    this.faults.push({ construct: this.construct, field, problem, fix });
  }

  text(field: string, path: string): string | undefined {
    return this.read(field, path, (sources) => sources.text(path));
  }

  prose(field: string, given: Prose): string {
    if (typeof given === "string") return given;
    const text = this.read(`${field}.file`, given.file, (sources) => sources.prose(given.file));
    return parse(textField, text ?? "", this.construct, this.faults, `${field}.file`) ?? "";
  }

  /** `name` is that of the file that `text` becomes. With `renames`, a single source file gets it too. */
  content(field: string, { source, text, files }: Content, name: string, renames: boolean): StoredFile[] | undefined {
    if ([source, text, files].filter((one) => one !== undefined).length !== 1)
      return this.complain(field, "needs its content, once", "give one of source and text");
    if (source === undefined) return files ?? [storedText(name, text ?? "")];
    return this.read(`${field}.source`, source, (sources) => sources.files(source, renames ? name : undefined));
  }

  private read<T>(field: string, path: string, from: (sources: Sources) => T): T | undefined {
    if (!this.sources) return this.complain(field, `${quoted(path)} cannot be read from here`, "give its content");
    try {
      return from(this.sources);
    } catch (error) {
      if (!isHorizonError(error)) throw error;
      for (const { construct: file, problem, fix } of error.faults) this.complain(field, `${file} ${problem}`, fix);
      return undefined;
    }
  }
}

/** A file's mode would differ between checkouts, so its first line decides whether it runs. */
export function storedText(path: string, given: string): StoredFile {
  const text = withUnixLines(given);
  // An engine would take these for its own.
  const content = ENGINE_PLACEHOLDER.test(text) ? { base64: Buffer.from(text).toString("base64") } : { text };
  return { path, ...content, ...(text.startsWith("#!") && { executable: true }) };
}
