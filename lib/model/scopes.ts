import { groupBy, sortedBy, unique } from "./collections";
import type { BrainModel, Model, ProjectModel, Scope } from "./model";
import { ancestorsOf } from "./paths";

type Index = (path: string) => ProjectModel[];
const indexes = new WeakMap<readonly ProjectModel[], Index>();

function indexOf(projects: readonly ProjectModel[]): Index {
  const at = groupBy(projects, ({ path }) => path);
  const below = groupBy(
    projects.flatMap((project) => ancestorsOf(project.path).map((folder) => ({ folder, project }))),
    ({ folder }) => folder,
  );
  return (path) => [
    ...[...ancestorsOf(path), path].flatMap((folder) => at.get(folder) ?? []),
    ...(below.get(path) ?? []).map(({ project }) => project),
  ];
}

/** The projects of which the brain is granted all or a part. Outer ones come first. */
export function projectsOf(
  { projects }: Pick<Model, "projects">,
  { grants }: Pick<BrainModel, "grants">,
): ProjectModel[] {
  const index = indexes.get(projects) ?? indexOf(projects);
  indexes.set(projects, index);
  return sortedBy(unique(grants.flatMap(({ path }) => index(path))), ({ path }) => path);
}

/** The widest first. With no brain, what humans get. */
export function scopesOf(model: Model, brain?: BrainModel): Scope[] {
  return brain ? [model, ...projectsOf(model, brain), brain] : [model];
}
