import { parseDocument } from "yaml";
import type * as z from "zod/mini";
import { mapValues, sortedKeys } from "../model/collections";
import { quoted } from "../model/faults";
import type { Contents, FileTool } from "../model/model";
import { ancestorsOf } from "../model/paths";
import type { brainProps } from "../model/schema";
import type { SourceReader } from "../model/sources";
import { contentOf } from "../model/stored-file";
import type { Content, StoredFile } from "../model/tool-schema";

type Kind = Exclude<keyof Contents, "memory">;
type Flaw = [problem: string, fix: string] | undefined;

function skillFlaw(name: string, files: readonly StoredFile[]): Flaw {
  const file = files.find(({ path }) => path === "SKILL.md");
  if (!file) return ["has no SKILL.md", "add one, with its name in that letter case"];
  const head = /^---[ \t]*\n([^]*?)\n---/.exec(contentOf(file).toString())?.[1] ?? "";
  const matter = parseDocument(head);
  const [description, own = name] = ["description", "name"].map((key): unknown => matter.get(key));
  // Codex passes over such a skill without a word.
  if (typeof description !== "string" && !/^description: +\S/m.test(head))
    return ["has no description", "start SKILL.md with the lines ---, name: …, description: … and ---"];
  return String(own) === name
    ? undefined
    : [`calls itself ${quoted(String(own))}`, "give it the same name in both places"];
}

function scriptFlaw(name: string, [file, ...others]: readonly StoredFile[]): Flaw {
  if (file?.path !== name || others.length > 0) return ["is not one file", "name the script itself"];
  return file.executable ? undefined : ["does not start with #!", "name its interpreter, as in #!/bin/sh"];
}

function treeFlaw(files: readonly StoredFile[]): Flaw {
  const paths = new Set(files.map(({ path }) => `/${path}`));
  if (paths.size === 0) return ["holds no files", "check the path"];
  const clashes =
    paths.size < files.length || [...paths].some((path) => ancestorsOf(path).some((one) => paths.has(one)));
  return clashes ? ["names a path twice", "keep one"] : undefined;
}

/** Takes the files of a brain's tools into the model, so that a target needs nothing but the model. */
export function compileContents(props: z.output<typeof brainProps>, reader: SourceReader): Contents {
  const read = (field: string, given: Content, only?: string, flawOf?: (files: StoredFile[]) => Flaw): StoredFile[] => {
    const files = reader.content(field, given, only ?? "index.md", only !== undefined);
    const flaw = files && (treeFlaw(files) ?? flawOf?.(files));
    if (flaw) reader.complain(field, ...flaw);
    return files ?? [];
  };
  const tools = (
    kind: Kind,
    files: (field: string, given: Content, name: string) => StoredFile[],
  ): Record<string, FileTool> =>
    mapValues(sortedKeys(props[kind]), (given, name) => ({
      files: files(`${kind}.${name}`, given, name),
      reason: given.reason,
    }));
  return {
    skills: tools("skills", (field, given, name) => read(field, given, "SKILL.md", (files) => skillFlaw(name, files))),
    scripts: tools("scripts", (field, given, name) => read(field, given, name, (files) => scriptFlaw(name, files))),
    knowledge: tools("knowledge", (field, given) => read(field, given)),
    memory: props.memory && { files: read("memory", props.memory) },
  };
}
