import { own } from "../../../model/collections";
import { grantLabel, label, quoted } from "../../../model/faults";
import { ancestorsOf, isBelow, isWithin } from "../../../model/paths";
import { EXECUTE } from "../../../posture/rights";
import type { Rule } from "../../../posture/rules";
import type { NodeSet } from "./node-set";
import type { Owners } from "./owners";
import type { Context, Identities } from "./types";

/** Makes the folders of humans, projects and grants, and checks the paths that must exist already. */
export function addProjectFolders(context: Context, { humans }: Identities, owners: Owners, nodes: NodeSet): void {
  const { model, layout, about } = context;
  const make = (about: string, path: string): void => {
    for (const folder of [...ancestorsOf(path), path]) {
      if (isBelow(folder, model.root) || folder === path) nodes.looseFolder(about, folder, owners.of(folder), 0o700);
    }
  };
  for (const { name } of humans) make(about, `${layout.projects}/${name}`);

  const projects = new Set(model.projects.map(({ path }) => path));
  const targets = [
    ...model.projects.map(({ id, path }) => ({ about: label("Project", id), path })),
    ...model.brains.flatMap(({ name, grants }) =>
      grants.map(({ id, path }) => ({ about: grantLabel(name, id), path })),
    ),
  ];
  for (const { about, path } of targets) {
    const ours = isBelow(path, layout.projects);
    const wasFile = own(context.facts.ledger?.regions ?? {}, path)?.file === true;
    const mayCreate = (ours && !wasFile) || projects.has(path);
    if (!checkPath(context, about, path, mayCreate)) continue;
    // A grant may name a single file, but never in place of a project.
    if (mayCreate && (projects.has(path) || context.facts.stat(path)?.type !== "file")) make(about, path);
    noteClosedAncestors(context, about, path);
  }
}

export function checkRulePaths(context: Context, rules: readonly Rule[], nodes: ReadonlyMap<string, unknown>): void {
  for (const { name, paths } of rules) {
    for (const path of paths) if (!nodes.has(path)) checkPath(context, label("Posture rule", name), path, false);
  }
}

/**
 * A bad path stops a run only while it is new to the host. After that others can spoil it,
 * and they must not be able to hold up a revocation.
 */
function checkPath(
  { layout, facts, faults, notices }: Context,
  about: string,
  path: string,
  mayCreate: boolean,
): boolean {
  const known = own(facts.ledger?.regions ?? {}, path) !== undefined;
  const obstacle = [...ancestorsOf(path), path].find((one) => {
    const type = facts.stat(one)?.type ?? "folder";
    return type !== "folder" && !(type === "file" && one === path);
  });
  // Under projects/ the obstacle is set aside, and the folder made again.
  if (obstacle === undefined ? mayCreate || facts.stat(path) : known && mayCreate && isBelow(path, layout.projects))
    return true;

  const [problem, fix] =
    obstacle === undefined
      ? [`${quoted(path)} does not exist on the host`, "create it first, or declare it as a Project"]
      : [
          `${quoted(obstacle)} is not a folder, and root follows no link`,
          "name the real path, as `realpath` prints it",
        ];
  if (known) notices.push(`${about}: ${problem}.`);
  else faults.push({ construct: about, field: "path", problem, fix });
  return false;
}

function noteClosedAncestors({ model, facts, notices }: Context, about: string, path: string): void {
  if (isWithin(path, model.root) || own(facts.ledger?.regions ?? {}, path)) return;
  for (const folder of ancestorsOf(path).filter((ancestor) => !((facts.stat(ancestor)?.mode ?? EXECUTE) & EXECUTE))) {
    notices.push(`${about}: leads through ${quoted(folder)}, whose world-readable files can then be opened by name.`);
  }
}
