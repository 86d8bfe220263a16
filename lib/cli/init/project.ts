import {
  accessSync,
  appendFileSync,
  constants,
  lstatSync,
  mkdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Fault, label, refuse, refuseAny } from "../../model/faults";
import { PACKAGE } from "../own-package";
import { dependsOn, mergeManifests, parseManifest, printManifest } from "./manifest";
import type { Pair } from "./pairs";
import { packOwnPackage, TARBALL } from "./tarball";
import { templateOf } from "./template";

export interface Written {
  readonly created: string[];
  /** The user's files that were added to. */
  readonly extended: string[];
}

const ELSEWHERE = "name a new folder, as in `horizon-iac init infra`";

/** One that npm and Pulumi both take. */
function nameOf(folder: string): string {
  const words = basename(resolve(folder))
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 100) ?? "horizon";
}

/** A broken link counts, as a write would follow it. */
const isTaken = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

function requireWritableFolder(path: string): void {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat && !isTaken(path)) return requireWritableFolder(dirname(path));
  if (!stat?.isDirectory())
    refuse({ construct: label("File", path), field: "path", problem: "is not a folder", fix: ELSEWHERE });
  accessSync(path, constants.W_OK);
}

/** The text of a file that we add to, if there is one. */
function readExtensible(path: string): string | undefined {
  if (!isTaken(path)) return undefined;
  if (!statSync(path).isFile())
    refuse({ construct: label("File", path), field: "path", problem: "is not a file", fix: ELSEWHERE });
  accessSync(path, constants.W_OK);
  return readFileSync(path, "utf8");
}

function lackingLines(text: string, lines: readonly string[]): string {
  const present = text.split(/\r?\n/);
  const lacking = lines.filter((line) => !present.includes(line)).map((line) => `${line}\n`);
  return lacking.length === 0 ? "" : [/[^\n]$/.test(text) ? "\n" : "", ...lacking].join("");
}

/** Writes a project into `folder`. Whatever is in the way is found before the first write. */
export function writeProject(folder: string, pair: Pair): Written {
  const { files, manifest, ignored } = templateOf(pair, nameOf(folder));
  const at = (name: string): string => join(folder, name);
  for (const parent of new Set(Object.keys(files).map((name) => dirname(at(name))))) requireWritableFolder(parent);

  const [manifestFile, ignoreFile] = [at("package.json"), at(".gitignore")];
  const [manifestText, ignoreText] = [readExtensible(manifestFile), readExtensible(ignoreFile)];
  const theirs = parseManifest(manifestFile, manifestText ?? "{}");
  const needsUs = !dependsOn(theirs, PACKAGE.name);

  const faults: Fault[] = [...Object.keys(files), ...(needsUs ? [TARBALL] : [])]
    .map(at)
    .filter(isTaken)
    .map((path) => ({
      construct: label("File", path),
      field: "path",
      problem: "exists",
      fix: `move it, or ${ELSEWHERE}`,
    }));
  if (pair.engine === "pulumi" && theirs.type === "module") {
    const problem = 'is "module", and Pulumi runs this project\'s TypeScript as CommonJS';
    faults.push({ construct: label("File", manifestFile), field: "type", problem, fix: `remove it, or ${ELSEWHERE}` });
  }
  refuseAny(faults);

  const dependencies = { ...manifest.dependencies, [PACKAGE.name]: `file:${TARBALL}` };
  const merged = printManifest(mergeManifests(theirs, { ...manifest, dependencies }), manifestText);
  const written: Written = { created: [], extended: [] };
  for (const [name, content] of Object.entries({ ...files, ...(needsUs && { [TARBALL]: packOwnPackage() }) })) {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content, { flag: "wx" });
    written.created.push(at(name));
  }
  if (merged !== manifestText) {
    writeFileSync(manifestFile, merged);
    written[manifestText === undefined ? "created" : "extended"].push(manifestFile);
  }
  const lines = lackingLines(ignoreText ?? "", ignored);
  if (lines !== "") {
    appendFileSync(ignoreFile, lines);
    written[ignoreText === undefined ? "created" : "extended"].push(ignoreFile);
  }
  return written;
}
