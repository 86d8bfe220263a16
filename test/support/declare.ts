import { Brain, HorizonInstall, Project, ProjectGrant } from "../../lib";
import { compile } from "../../lib/constructs/compile";

/** A declaration in brief: `{ brains: { alpha: { grants: { api: "read" } } } }`, and any props. */
export function declare({ id = "aios", brains = {}, projects = {}, ...props } = {}) {
  const install = new HorizonInstall(id, props);
  for (const [name, { grants = {}, ...brainProps }] of Object.entries(brains)) {
    const brain = new Brain(install, name, { role: `Is ${name}.`, ...brainProps });
    for (const [path, grant] of Object.entries(grants)) {
      new ProjectGrant(brain, path, { reason: "A test.", ...(typeof grant === "string" ? { access: grant } : grant) });
    }
  }
  for (const [path, projectProps] of Object.entries(projects)) new Project(install, path, projectProps);
  return install;
}

export function modelOf(spec) {
  return compile(declare(spec));
}
