import { parse, type Tags } from "yaml";
import { isRecord } from "../model/collections";
import type { SourceReader } from "../model/sources";

/** HorizonX reads YAML 1.1, where 1_000 is a number and `no` is false. But for it `n`, a validator's key, is text. */
const withoutLetterBooleans = (tags: Tags): Tags =>
  tags.map((tag) =>
    typeof tag === "object" && tag.tag.endsWith(":bool") && tag.collection === undefined && tag.test
      ? { ...tag, test: new RegExp(`(?=..)${tag.test.source}`) }
      : tag,
  );

/** Undefined after adding its fault. */
export function readTaskFile(file: string, reader: SourceReader): object | undefined {
  const text = reader.text("file", file);
  if (text === undefined) return undefined;
  let value: unknown;
  try {
    value = parse(text, { version: "1.1", customTags: withoutLetterBooleans, logLevel: "error" });
  } catch (error) {
    const reason = (error as Error).message.replace(/:?\n[^]*/, "");
    return reader.complain("file", `is not valid YAML: ${reason}`, "correct it");
  }
  return isRecord(value)
    ? value
    : reader.complain("file", "is not a map of names to values", "name a task.yaml of HorizonX");
}
