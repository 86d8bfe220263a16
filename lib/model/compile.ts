import { posix } from "node:path";
import { layoutOf } from "../posture/layout";
import { checkDeclaration } from "./checks";
import { sortedBy } from "./collections";
import { type Fault, grantLabel, label, refuse, refuseAny } from "./faults";
import * as field from "./fields";
import { resolveGrantPath } from "./grant-path";
import type { BrainModel, GrantModel, Model, ProjectModel } from "./model";
import { parse } from "./parse";
import { brainProps, grantProps, installProps, projectProps } from "./schema";

/** One construct as it was written. */
export interface Entry {
  readonly id: string;
  readonly props: unknown;
}

export interface Declaration extends Entry {
  readonly brains: readonly (Entry & { readonly grants: readonly Entry[] })[];
  readonly projects: readonly Entry[];
}

/** Checks a declaration whole, and throws all its faults at once. */
export function compileDeclaration(declaration: Declaration): Model {
  const construct = label("HorizonInstall", declaration.id);
  refuseOversized(declaration, construct);
  const faults: Fault[] = [];

  // A construct with bad props goes on with stand-ins, so that the checks between constructs still run.
  parse(field.identifier, declaration.id, construct, faults, "id");
  const install = parse(installProps, declaration.props, construct, faults) ?? validPart(declaration.props);
  const layout = layoutOf(install.root);

  const brains = declaration.brains.map((brain): BrainModel => {
    const construct = label("Brain", brain.id);
    parse(field.brainName, brain.id, construct, faults, "name");
    const props = parse(brainProps, brain.props, construct, faults) ?? brainProps.parse({ role: "-" });

    const grants = brain.grants.flatMap(({ id, props: given }): GrantModel[] => {
      const construct = grantLabel(brain.id, id);
      const path = resolveGrantPath(id, layout, construct, faults);
      const props = parse(grantProps, given, construct, faults) ?? { access: "read", reason: "-" };
      return path === undefined ? [] : [{ id, path, ...props, link: props.link ?? posix.basename(path) }];
    });
    const env = Object.fromEntries(sortedBy(Object.entries(props.env), ([name]) => name));
    return { name: brain.id, ...props, env, grants: sortedBy(grants, (grant) => grant.path) };
  });

  const projects = declaration.projects.flatMap(({ id, props: given }): ProjectModel[] => {
    const construct = label("Project", id);
    const path = resolveGrantPath(id, layout, construct, faults);
    const props = parse(projectProps, given, construct, faults);
    return path === undefined ? [] : [{ id, path, ...props }];
  });

  const model: Model = {
    id: declaration.id,
    ...install,
    humans: [...install.humans].sort(),
    brains: sortedBy(brains, (brain) => brain.name),
    projects: sortedBy(projects, (project) => project.path),
  };
  refuseAny([...faults, ...checkDeclaration(model)]);
  return model;
}

function validPart(props: unknown): ReturnType<typeof installProps.parse> {
  const valid = Object.entries((props ?? {}) as Record<string, unknown>).filter(
    ([key, value]) => installProps.safeParse({ [key]: value }).success,
  );
  return installProps.parse(Object.fromEntries(valid));
}

function refuseOversized({ brains }: Declaration, construct: string): void {
  const { LIMITS } = field;
  if (brains.length > LIMITS.brains) {
    refuse({
      construct,
      field: "brains",
      problem: `${brains.length} brains are past the limit of ${LIMITS.brains}`,
      fix: "split them between installs",
    });
  }
  for (const { id, grants } of brains.filter((brain) => brain.grants.length > LIMITS.grantsPerBrain)) {
    refuse({
      construct: label("Brain", id),
      field: "grants",
      problem: `${grants.length} grants are past the limit of ${LIMITS.grantsPerBrain}`,
      fix: "grant a folder that holds them",
    });
  }
}
