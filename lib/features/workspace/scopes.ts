import { groupBy, remembering, sortedBy, unique } from "../../core/collections";
import { ancestorsOf } from "../../core/paths";
import type { BrainModel, Model, ProjectModel, Scope } from "../../model/model";

type Index = (grants: BrainModel["grants"]) => readonly ProjectModel[];
const indexes = new WeakMap<readonly ProjectModel[], Index>();

function indexProjects(projects: readonly ProjectModel[]): Index {
  const at = groupBy(projects, ({ path }) => path);
  const below = groupBy(
    projects.flatMap((project) => ancestorsOf(project.path).map((folder) => ({ folder, project }))),
    ({ folder }) => folder,
  );
  const overlapping = (path: string): ProjectModel[] => [
    ...[...ancestorsOf(path), path].flatMap((folder) => at.get(folder) ?? []),
    ...(below.get(path) ?? []).map(({ project }) => project),
  ];
  return remembering(
    (grants) => sortedBy(unique(grants.flatMap(({ path }) => overlapping(path))), ({ path }) => path),
    new WeakMap(),
  );
}

/** The projects that overlap any of the brain's grants, outermost first. */
export function grantedProjects(
  { projects }: Pick<Model, "projects">,
  { grants }: Pick<BrainModel, "grants">,
): readonly ProjectModel[] {
  const index = indexes.get(projects) ?? indexProjects(projects);
  indexes.set(projects, index);
  return index(grants);
}

/** The scopes that apply to a brain, widest first. Without a brain, the one that applies to humans. */
export function scopesOf(model: Model, brain?: BrainModel): Scope[] {
  return brain ? [model, ...grantedProjects(model, brain), brain] : [model];
}
