import { readFileSync, statSync } from "node:fs";
import { decode } from "whatwg-encoding";
import { type Problem, refuser } from "../core/faults";

export const MEGABYTE = 1024 * 1024;
export const LARGEST_FILE = 8 * MEGABYTE;

/** A file's text, with Unix line ends. */
export function readText(construct: string, file: string): string {
  const stop = refuser("file", construct, "file");
  const stat = statSync(file, { throwIfNoEntry: false }) ?? stop("does not exist", "check the path");
  if (!stat.isFile()) stop("is not a file", "check the path");
  if (stat.size > LARGEST_FILE) stop(`is past the limit of ${LARGEST_FILE / MEGABYTE} MB`, "split it", "limit");
  const text = decode(readFileSync(file), "UTF-8");
  if (text.includes("\0")) stop("is not text in UTF-8", "save it as UTF-8; a workbook as CSV UTF-8");
  return text.replace(/\r\n?/g, "\n");
}

/** Whether decoding failed. Only values that we use are checked, so comments and notes may be in any encoding. */
export function isGarbled(value: string): boolean {
  return value.includes("\uFFFD");
}

export const GARBLED: Problem = { problem: "is not in UTF-8", fix: "save the file as UTF-8" };
