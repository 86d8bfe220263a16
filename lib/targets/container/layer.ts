import { sortedBy } from "../../model/collections";
import type { Model } from "../../model/model";
import { ancestorsOf, isWithin } from "../../model/paths";
import { layoutOf, takesLayerFile } from "../../posture/layout";
import { EXECUTE, READ } from "../../posture/rights";
import { baseLayer, type LayerFile } from "../../workspace/base-layer";
import { brainRights, rulesForBrains } from "./brain-rights";

/* A layer travels as one JSON file, so that no file system's modes, links or line endings change an image. */

export function encodeFiles(files: readonly LayerFile[]): string {
  return `${JSON.stringify(
    files.map((file) => ({ ...file, content: file.content.toString("base64") })),
    null,
    1,
  )}\n`;
}

export function decodeFiles(text: string): LayerFile[] {
  const files = JSON.parse(text) as (Omit<LayerFile, "content"> & { content: string })[];
  return files.map((file) => ({ ...file, content: Buffer.from(file.content, "base64") }));
}

export type TreeEntry = { readonly path: string } & (
  | { readonly type: "folder"; readonly mode: number }
  | { readonly type: "file"; readonly mode: number; readonly base64: string }
  | { readonly type: "link"; readonly target: string }
);

export interface BrainLayer {
  readonly root: string;
  /** With absolute paths, parents first. Nobody may write any, and the owner has no more rights than others. */
  readonly entries: readonly TreeEntry[];
}

/** What a brain may reach of the install. All else is left out, and so is in no layer of the brain image. */
export function brainLayerOf(model: Model, fork: readonly LayerFile[]): BrainLayer {
  const layout = layoutOf(model.root);
  const standingAt = brainRights(model.root, rulesForBrains(model));
  const rightsAt = (path: string): number =>
    layout.privileged.some((folder) => isWithin(path, folder)) ? 0 : standingAt(path).rights & (READ | EXECUTE);

  const files = new Map([...baseLayer(fork), ...fork].map((file) => [`${model.root}/${file.path}`, file]));
  const visible = [...files].filter(([path]) => takesLayerFile(layout, path) && rightsAt(path) & READ);
  const folders = new Set([
    ...layout.folders.filter((path) => rightsAt(path) !== 0),
    ...visible.flatMap(([path]) => ancestorsOf(path).filter((folder) => isWithin(folder, model.root))),
  ]);
  const entries = [
    ...[...folders].map((path): TreeEntry => ({ path, type: "folder", mode: rightsAt(path) * 0o111 })),
    ...visible.map(([path, { type, content }]): TreeEntry => {
      if (type === "link") return { path, type, target: content.toString() };
      const mode = (rightsAt(path) & (type === "executable" ? READ | EXECUTE : READ)) * 0o111;
      return { path, type: "file", mode, base64: content.toString("base64") };
    }),
  ];
  return { root: model.root, entries: sortedBy(entries, ({ path }) => path) };
}
