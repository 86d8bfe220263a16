import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { compileDeclaration } from "../compiler/compile";
import { declarationOf } from "../compiler/decompile";
import type { Declaration } from "../compiler/entries";
import { Brain } from "../constructs/brain";
import { compile } from "../constructs/compile";
import { HorizonInstall } from "../constructs/horizon-install";
import { MEGABYTE } from "../files/text";
import { mapValues } from "../model/collections";
import { type Fault, label, quoted, refuse, refuseAny } from "../model/faults";
import type { Model } from "../model/model";
import { anything, parse, props } from "../model/parse";

const VERSION = 1;
/** A model holds the files of its brains' tools, so it may be far larger than a declaration. */
const LARGEST = 256 * MEGABYTE;

/** Undefined for any other file, which the reader of declarations then has its say on. */
export function storedModel(file: string): { horizonModel: unknown } | undefined {
  const stat = /\.json$/i.test(file) ? statSync(file, { throwIfNoEntry: false }) : undefined;
  if (!stat?.isFile() || stat.size > LARGEST) return undefined;
  const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && "horizonModel" in value ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A model names its secrets and params, and has none of their values. */
export function writeModelFile(construct: string, file: string, model: Model): Fault[] {
  const fault = (problem: string, fix: string): Fault[] => [
    { construct, field: "modelFile", problem: `${quoted(file)} ${problem}`, fix },
  ];
  const text = `${JSON.stringify({ horizonModel: VERSION, declaration: declarationOf(model) }, null, 2)}\n`;
  try {
    if (existsSync(file)) {
      if (!storedModel(file)) return fault("exists, and is not a model", "name another file, or delete it");
      // A write would wake an engine that watches the folder.
      if (readFileSync(file, "utf8") === text) return [];
    }
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.${process.pid}`, text);
    renameSync(`${file}.${process.pid}`, file);
    return [];
  } catch (error) {
    return fault(`cannot be written (${(error as NodeJS.ErrnoException).code})`, "check the path and its permissions");
  }
}

/** An entry with the same lists as `sample`. One that an earlier version did not write is empty. */
function shapeLike(sample: object): z.ZodMiniType {
  const listOf = ([first]: object[]): z.ZodMiniType => z._default(z.array(shapeLike(first ?? {})), []);
  const lists = Object.entries(sample).filter(([, value]) => Array.isArray(value));
  const entry = { id: z.string(), props: anything };
  return z.looseObject({ ...entry, ...mapValues(Object.fromEntries(lists) as Record<string, object[]>, listOf) });
}

/** It is checked as any declaration is, since it may have been edited. */
export function compileStored(file: string, stored: { horizonModel: unknown }): Model {
  const construct = label("Model", file);
  if (stored.horizonModel !== VERSION) {
    const fix = "upgrade horizon-iac, or write the file again with this version";
    refuse({ construct, field: "horizonModel", problem: `is not version ${VERSION}`, fix });
  }
  const sample = new HorizonInstall("sample");
  new Brain(sample, "sample", { role: "-" });
  const faults: Fault[] = [];
  const shape = props({ horizonModel: anything, declaration: shapeLike(declarationOf(compile(sample))) });
  const parsed = parse(shape, stored, construct, faults);
  refuseAny(faults);
  return compileDeclaration(parsed?.declaration as Declaration);
}
