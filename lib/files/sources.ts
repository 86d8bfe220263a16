import { isUtf8 } from "node:buffer";
import { type Dirent, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { sortedBy } from "../model/collections";
import { quoted, refuse } from "../model/faults";
import { path as pathField } from "../model/fields";
import { isWithin } from "../model/paths";
import { type Sources, storedText } from "../model/sources";
import type { StoredFile } from "../model/tool-schema";
import { inlineImports } from "../workspace/imports";
import { GARBLED, isGarbled, LARGEST_FILE, MEGABYTE, readText } from "./text";

const MOST_FILES = 2000;
/** Each brain gets a copy, so each use counts. */
const LARGEST_TOTAL = 32 * MEGABYTE;
const LITTER = /^(\.git|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__pycache__)$/;
const BULK = "move the bulk into a granted project";

const stop = (path: string, problem: string, fix: string): never =>
  refuse({ construct: quoted(path), field: "file", problem, fix });

/** It could lead to anything on the machine that compiles. */
function refuseLink(path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink())
    stop(path, "is a link", "name what it leads to, or put that there");
}

function textAt(path: string): string {
  refuseLink(path);
  const text = readText(quoted(path), path);
  return isGarbled(text) ? stop(path, GARBLED.problem, GARBLED.fix) : text;
}

function* filesBelow(folder: string, prefix: string = ""): Iterable<string> {
  const entries: Dirent[] = readdirSync(join(folder, prefix), { withFileTypes: true });
  for (const entry of sortedBy(entries, ({ name }) => name).filter(({ name }) => !LITTER.test(name))) {
    const path = prefix + entry.name;
    if (!pathField.safeParse(`./${path}`).success || /^~|\p{Cc}/u.test(path))
      stop(join(folder, path), "has a name that cannot be copied", "rename it");
    if (/^\.env(\.(?!example$|sample$).*)?$/.test(entry.name))
      stop(
        join(folder, path),
        "may hold secrets, which would go into plans and images",
        "move it, and use the brain's secrets",
      );
    if (entry.isDirectory()) yield* filesBelow(folder, `${path}/`);
    else if (entry.isFile()) yield path;
    else stop(join(folder, path), "is a link or a special file", "put the file itself there");
  }
}

/** The files that a declaration names, relative to `folder`. */
export function sourcesIn(folder: string): Sources {
  const locate = (path: string): string => resolve(folder, path);
  let total = 0;

  function store(file: string, path: string): StoredFile {
    const { size } = statSync(file);
    if (size > LARGEST_FILE) stop(file, `is past the limit of ${LARGEST_FILE / MEGABYTE} MB`, BULK);
    if ((total += size) > LARGEST_TOTAL)
      stop(file, `takes all brains' files past ${LARGEST_TOTAL / MEGABYTE} MB`, BULK);
    if (path === "SKILL.md") return storedText(path, textAt(file));
    const bytes = readFileSync(file);
    return isUtf8(bytes) && !bytes.includes(0)
      ? storedText(path, bytes.toString())
      : { path, base64: bytes.toString("base64") };
  }

  function files(given: string, alone?: string): StoredFile[] {
    const source = locate(given);
    refuseLink(source);
    const stat = statSync(source, { throwIfNoEntry: false }) ?? stop(source, "does not exist", "check the path");
    if (stat.isFile()) return [store(source, alone ?? basename(source))];
    if (!stat.isDirectory()) stop(source, "is neither a file nor a folder", "check the path");
    const stored: StoredFile[] = [];
    for (const path of filesBelow(source)) {
      if (stored.push(store(join(source, path), path)) > MOST_FILES)
        stop(source, `has more than ${MOST_FILES} files`, BULK);
    }
    return stored;
  }

  function prose(given: string): string {
    const start = locate(given);
    const homes = [folder, dirname(start)];
    const read = (path: string): string => {
      const text = textAt(path);
      if (homes.some((home) => isWithin(realpathSync(path), realpathSync(home)))) return text;
      return stop(
        path,
        "is imported from outside the declaration's folder and the file's own",
        "move it into one of them",
      );
    };
    return inlineImports(start, read, stop);
  }

  return {
    files,
    text: (path) => textAt(locate(path)),
    prose,
  };
}
