import type * as z from "zod/mini";
import { unique } from "./collections";
import type { brainProps, grantProps, installProps, projectProps } from "./schema";

export interface GrantModel extends Readonly<z.output<typeof grantProps>> {
  /** As the user wrote it. */
  readonly id: string;
  readonly path: string;
  readonly link: string;
}

export interface BrainModel extends Readonly<z.output<typeof brainProps>> {
  readonly name: string;
  readonly grants: readonly GrantModel[];
}

export interface ProjectModel extends Readonly<z.output<typeof projectProps>> {
  readonly id: string;
  readonly path: string;
}

/** A checked declaration: plain JSON, sorted, so that the order of declaring leaves no mark. */
export interface Model extends Readonly<z.output<typeof installProps>> {
  readonly id: string;
  readonly brains: readonly BrainModel[];
  readonly projects: readonly ProjectModel[];
}

/** What a binding supplies, by name. */
export interface Values {
  readonly params: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, string>>;
}

export function paramNames(model: Model): string[] {
  const values = model.brains.flatMap((brain) => Object.values(brain.env));
  return unique(values.flatMap((value) => (typeof value === "string" ? [] : [value.param]))).sort();
}

export function secretNames(model: Model): string[] {
  return unique([model.source, ...model.projects].flatMap((user) => user?.deployKey ?? [])).sort();
}
