import { groupBy, unique } from "../model/collections";
import { type Fault, grantLabel, label, quoted, workLabel } from "../model/faults";
import { LIMITS } from "../model/limits";
import type { BrainModel, Model } from "../model/model";
import { ancestorsOf } from "../model/paths";
import { nameOfPrincipal } from "../model/principals";
import { uidOf, uidOfBrain } from "../model/uid";
import { layoutOf, MEMORY, RESERVED_WORKSPACE_NAMES } from "../posture/layout";
import { mergePosture } from "../posture/overrides";
import { checkContext } from "./context-checks";
import { checkNetwork } from "./network-checks";
import { checkTools } from "./tool-checks";

/** The faults that only show between constructs. */
export function checkDeclaration(model: Model): Fault[] {
  return [
    ...checkInstall(model),
    ...checkIdentities(model),
    ...model.brains.flatMap((brain) => [...checkGrants(brain), ...checkAutomation(brain)]),
    ...checkOperators(model),
    ...model.brains.flatMap((brain) => [...checkTools(model, brain), ...checkContext(model, brain)]),
    ...checkNetwork(model),
    ...checkCrowding(model),
    ...checkProjects(model),
    ...mergePosture(model).faults,
  ];
}

/** Each item that shares its key with an earlier one, paired with the first. */
function repeats<T>(items: Iterable<T>, key: (item: T) => unknown): [repeat: T, first: T][] {
  return [...groupBy(items, key).values()].flatMap(([first, ...rest]) => rest.map((item): [T, T] => [item, first]));
}

function* checkInstall(model: Model): Iterable<Fault> {
  const construct = label("HorizonInstall", model.id);
  for (const [name] of repeats(model.humans, (name) => name)) {
    yield { construct, field: "humans", problem: `${quoted(name)} is a duplicate`, fix: "list it once" };
  }
  for (const { name } of model.brains.filter(({ name }) => model.retirement.deleteWorkOf.includes(name))) {
    yield {
      construct,
      field: "retirement.deleteWorkOf",
      problem: `${quoted(name)} is a declared brain`,
      fix: "remove the brain, or take its name off this list",
    };
  }
  const { brains, humans } = model.directoryGroups;
  if (brains !== undefined && brains === humans) {
    yield { construct, field: "directoryGroups", problem: "brains and humans share a group", fix: "give each its own" };
  }
}

function* checkIdentities(model: Model): Iterable<Fault> {
  const fault = (brain: BrainModel, field: string, problem: string, fix: string): Fault => ({
    construct: label("Brain", brain.name),
    field,
    problem,
    fix,
  });
  for (const [brain] of repeats(model.brains, (brain) => brain.name)) {
    yield fault(brain, "name", "is a duplicate", "give each brain its own name");
  }
  const local = model.brains.filter((brain) => !brain.directoryAccount);
  for (const [brain, first] of repeats(local, uidOfBrain)) {
    if (brain.name !== first.name) {
      yield fault(brain, "uid", `collides with that of ${label("Brain", first.name)}`, "set another uid on the newer");
    }
  }
  const names = new Set(model.brains.map((brain) => brain.name));
  for (const brain of model.brains) {
    const { name, renamedFrom, directoryAccount } = brain;
    if (model.humans.includes(name)) yield fault(brain, "name", "is also an enrolled human", "rename the brain");
    if (renamedFrom !== undefined && names.has(renamedFrom)) {
      yield fault(brain, "renamedFrom", `${quoted(renamedFrom)} is still declared`, "remove the old brain");
    }
    if (renamedFrom !== undefined && brain.uid === undefined && !directoryAccount) {
      const fix = `set uid: ${uidOf(renamedFrom)}, or the uid that the old brain was given`;
      yield fault(brain, "uid", "is required with renamedFrom, since the files keep their owner", fix);
    }
    if (model.directoryGroups.brains !== undefined && !directoryAccount) {
      const problem = "is required, because a local account cannot join the directory's brains group";
      yield fault(brain, "directoryAccount", problem, "set directoryAccount: {}, or remove directoryGroups.brains");
    }
  }
}

function* checkGrants(brain: BrainModel): Iterable<Fault> {
  const about = (id: string): string => grantLabel(brain.name, id);
  const fix = 'give it another name in the workspace, with link: "name"';
  for (const [{ id, path }] of repeats(brain.grants, (grant) => grant.path)) {
    yield { construct: about(id), field: "path", problem: `${quoted(path)} is a duplicate`, fix: "keep one grant" };
  }
  for (const [{ id, link, path }, first] of repeats(brain.grants, (grant) => grant.link)) {
    if (path === first.path) continue;
    yield { construct: about(id), field: "link", problem: `${quoted(link)} is taken by ${quoted(first.id)}`, fix };
  }
  const readOnly = new Set(brain.grants.filter((grant) => grant.access === "read").map((grant) => grant.path));
  const writable = new Set(brain.grants.map((grant) => grant.path).filter((path) => !readOnly.has(path)));
  for (const { id, link, path } of brain.grants) {
    if (RESERVED_WORKSPACE_NAMES.includes(link) || (brain.memory && link === MEMORY)) {
      yield { construct: about(id), field: "link", problem: `${quoted(link)} is one of the workspace's own`, fix };
    }
    const outer = readOnly.has(path) ? ancestorsOf(path).find((folder) => writable.has(folder)) : undefined;
    if (outer !== undefined) {
      yield {
        construct: about(id),
        field: "access",
        problem: `read cannot hold inside the write grant on ${quoted(outer)}, where the brain can replace the folder`,
        fix: "make the outer grant read, and grant write on the folders that need it",
      };
    }
  }
}

function* checkAutomation(brain: BrainModel): Iterable<Fault> {
  const construct = label("Brain", brain.name);
  for (const [job] of repeats(brain.jobs, (job) => job.name)) {
    yield { construct: workLabel(brain.name, job), field: "name", problem: "is a duplicate", fix: "rename one" };
  }
  if (brain.ownSchedules && brain.automation === "none")
    yield {
      construct,
      field: "ownSchedules",
      problem: 'the tier "none" runs nothing unattended',
      fix: 'set automation: "scheduled"',
    };
  for (const variable of unique([brain, ...brain.jobs].flatMap(({ secrets }) => Object.keys(secrets)))) {
    if (!Object.hasOwn(brain.env, variable)) continue;
    yield {
      construct,
      field: `env.${variable}`,
      problem: "is also the variable of a secret",
      fix: "remove one of them",
    };
  }
}

function* checkOperators({ brains, directoryGroups }: Model): Iterable<Fault> {
  const brainNames = new Set([...brains.map(({ name }) => name), "brains", directoryGroups.brains]);
  const members = groupBy(
    brains.flatMap(({ name, directoryAccount }) => (directoryAccount?.groups ?? []).map((group) => ({ name, group }))),
    ({ group }) => `group:${group}`,
  );
  for (const brain of brains) {
    for (const operator of brain.operators) {
      const holdsPeer = members.get(operator)?.some(({ name }) => name !== brain.name);
      if (!holdsPeer && !brainNames.has(nameOfPrincipal(operator))) continue;
      const problem = `${quoted(operator)} would let a brain act as another`;
      yield { construct: label("Brain", brain.name), field: "operators", problem, fix: "name humans" };
    }
  }
}

function* checkCrowding(model: Model): Iterable<Fault> {
  const holders = groupBy(
    model.brains.flatMap((brain) => brain.grants.map((grant) => ({ brain: brain.name, ...grant }))),
    (grant) => grant.path,
  );
  for (const [path, [first]] of holders) {
    const covering = [...ancestorsOf(path), path].flatMap((folder) => holders.get(folder) ?? []);
    const count = unique(covering.map((grant) => grant.brain)).length;
    if (count > LIMITS.brainsPerPath) {
      yield {
        construct: grantLabel(first.brain, first.id),
        field: "path",
        problem: `${count} brains hold ${quoted(path)}, and one ACL has room for ${LIMITS.brainsPerPath}`,
        fix: "split the brains between two copies of the project",
      };
    }
  }
}

function* checkProjects(model: Model): Iterable<Fault> {
  const layout = layoutOf(model.root);
  for (const [{ id }] of repeats(model.projects, (project) => project.path)) {
    yield { construct: label("Project", id), field: "path", problem: "is a duplicate", fix: "declare it once" };
  }
  const taken = new Set([...layout.sharedZones, ...model.humans.map((name) => `${layout.projects}/${name}`)]);
  const cloned = new Set(model.projects.filter((project) => project.git).map((project) => project.path));
  for (const project of model.projects) {
    const construct = label("Project", project.id);
    if (taken.has(project.path)) {
      yield { construct, field: "path", problem: "is a folder that the install owns", fix: "name a folder inside it" };
    }
    if (ancestorsOf(project.path).some((folder) => cloned.has(folder))) {
      yield { construct, field: "path", problem: "lies inside a cloned project", fix: "move it beside that project" };
    }
    if (project.owner !== undefined && project.owner !== "root" && !model.humans.includes(project.owner)) {
      yield {
        construct,
        field: "owner",
        problem: `${quoted(project.owner)} is not an enrolled human`,
        fix: "add it to the install's humans; a brain takes a write grant instead, as an owner could open the folder",
      };
    }
    for (const field of ["ref", "deployKey", "hostKey"] as const) {
      if (project[field] !== undefined && project.git === undefined) {
        yield { construct, field, problem: "has no meaning without git", fix: "give git, or remove it" };
      }
    }
  }
}
