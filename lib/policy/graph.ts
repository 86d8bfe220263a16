import { posix } from "node:path";
import type { BrainModel, Model } from "../model/model";
import { overlaps } from "../model/paths";
import { layoutOf } from "../posture/layout";

export const KINDS = ["services", "stores", "tools", "channels", "jobs", "threads"] as const;
export type Kind = (typeof KINDS)[number];

export type GraphNode = Model["graph"]["tools"][string] & { readonly id: string; readonly kind: Kind };

export function nodesOf({ graph }: Model): GraphNode[] {
  return KINDS.flatMap((kind) => Object.entries(graph[kind]).map(([id, node]) => ({ ...node, id, kind })));
}

/** A store's id, or a path as a grant takes it. */
export function pathOf({ root, graphBinding: { stores } }: Model, place: string): string {
  return posix.resolve(layoutOf(root).projects, Object.hasOwn(stores, place) ? (stores[place]?.path ?? place) : place);
}

/** The stores of which a brain is granted all or a part. */
export function storesOf(model: Model, { grants }: BrainModel): string[] {
  return Object.keys(model.graphBinding.stores).filter((id) =>
    grants.some(({ path }) => overlaps(path, pathOf(model, id))),
  );
}
