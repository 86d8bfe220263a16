import { parseDocument } from "yaml";
import type * as z from "zod/mini";
import { mapValues, sortedKeys } from "../model/collections";
import { type Flaw, quoted } from "../model/faults";
import type { Contents, FileTool } from "../model/model";
import { ancestorsOf } from "../model/paths";
import type { brainProps } from "../model/schema";
import type { SourceReader } from "../model/sources";
import { contentOf } from "../model/stored-file";
import type { Content, StoredFile } from "../model/tool-schema";

type Kind = Exclude<keyof Contents, "memory">;

function skillFlaw(name: string, files: readonly StoredFile[]): Flaw | undefined {
  const file = files.find(({ path }) => path === "SKILL.md");
  if (!file) return { problem: "has no SKILL.md", fix: "add one, with its name in that letter case" };
  const head = /^---[ \t]*\n([^]*?)\n---/.exec(contentOf(file).toString())?.[1] ?? "";
  const matter = parseDocument(head);
  const [description, own = name] = ["description", "name"].map((key): unknown => matter.get(key));
  // Codex passes over such a skill without a word.
  if (typeof description !== "string" && !/^description: +\S/m.test(head))
    return { problem: "has no description", fix: "start SKILL.md with the lines ---, name: …, description: … and ---" };
  return String(own) === name
    ? undefined
    : { problem: `calls itself ${quoted(String(own))}`, fix: "give it the same name in both places" };
}

function scriptFlaw(name: string, [file, ...others]: readonly StoredFile[]): Flaw | undefined {
  if (file?.path !== name || others.length > 0) return { problem: "is not one file", fix: "name the script itself" };
  return file.executable
    ? undefined
    : { problem: "does not start with #!", fix: "name its interpreter, as in #!/bin/sh" };
}

function treeFlaw(files: readonly StoredFile[]): Flaw | undefined {
  const paths = new Set(files.map(({ path }) => `/${path}`));
  if (paths.size === 0) return { problem: "holds no files", fix: "check the path" };
  const clashes =
    paths.size < files.length || [...paths].some((path) => ancestorsOf(path).some((one) => paths.has(one)));
  return clashes ? { problem: "names a path twice", fix: "keep one" } : undefined;
}

/** Takes the files of a brain's tools into the model, so that a target needs nothing but the model. */
export function compileContents(props: z.output<typeof brainProps>, reader: SourceReader): Contents {
  const read = (
    field: string,
    given: Content,
    only?: string,
    flawOf?: (files: StoredFile[]) => Flaw | undefined,
  ): StoredFile[] => {
    const files = reader.content(field, given, only ?? "index.md", only !== undefined);
    const flaw = files && (treeFlaw(files) ?? flawOf?.(files));
    if (flaw) reader.complain(field, flaw.problem, flaw.fix);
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
