import { chmodSync, chownSync, existsSync, lstatSync, mkdirSync, statSync } from "node:fs";
import { unique } from "../../model/collections";
import { label, quoted, refuse } from "../../model/faults";
import { type BrainModel, handedSecretNames, type Model, type Values } from "../../model/model";
import { ancestorsOf, isWithin } from "../../model/paths";
import { BRAINS_GID, uidOfBrain } from "../../model/uid";
import { usesNetwork } from "../../network/brain-network";
import { layoutOf, workspaceOf } from "../../posture/layout";
import type { ManagedFiles } from "../../targets/container/brain-spec";
import { COMPANION_ID, keyNames } from "../../targets/container/companion";
import { IMAGE } from "../../targets/container/image-paths";
import {
  companionFiles,
  companionName,
  housingOf,
  projectPaths,
  secretFileName,
  writtenPaths,
} from "../../targets/docker/mounts";
import { EXIT, reportOf } from "../../targets/host/report";
import { run } from "../system/programs";
import { auditCommands, markUnready, superviseMonitor } from "./auditing";
import { fillProject } from "./clone";
import { type Command, stopContainer } from "./site";
import { Supervisor } from "./supervisor";
import { moved, type OwnedEntry, readBrainLayer, writableByOwner, writeTree } from "./tree";
import { adminValues } from "./values";

/* The admin container, where each brain has its own. In Docker it is root, and fills their volumes. In a pod it has no brains. */

const SEALED = 0o1770;
/** On a project's volume this says that a brain has been able to write it. Only root can clear it. */
const OPENED = 0o2000;

function fillSystem({ root }: Model): void {
  const { system, logs } = layoutOf(root);
  const entries = [...readBrainLayer(root).entries, { type: "folder", path: logs, mode: 0 } as const];
  const mountPoint = IMAGE.systemVolume + logs.slice(system.length);
  writeTree(moved(entries, system, IMAGE.systemVolume).map(writableByOwner), (path) => path === mountPoint);
}

function sealWorkspace({ root }: Model, brain: BrainModel): void {
  const [workspace, uid] = [workspaceOf(root, brain.name), uidOfBrain(brain)];
  const stop = (field: string, problem: string, fix: string): never =>
    refuse({ construct: label("Brain", brain.name), field, problem, fix });
  const { gid } = statSync(workspace);
  if (gid !== 0 && gid !== uid) stop("uid", `the files in its volume belong to uid ${gid}`, `set uid: ${gid}`);
  for (const folder of [workspace, `${workspace}/.claude`]) {
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats) mkdirSync(folder, 0o700);
    else if (!stats.isDirectory() || stats.uid !== 0)
      stop("workspace", `${quoted(folder)} is not root's folder`, "give the brain a new volume, and import its work");
    else if (stats.gid === uid && (stats.mode & 0o7777) === SEALED) continue;
    chownSync(folder, 0, uid);
    chmodSync(folder, SEALED);
  }
}

/** Only `owner` can read the `handed` secrets. */
function fillManaged(
  container: string,
  { files, kit }: Pick<ManagedFiles, "files" | "kit">,
  owner: number,
  handed: readonly string[],
  secrets: Values["secrets"],
): void {
  const folder = `${IMAGE.managedVolumes}/${container}`;
  const file = (name: string, content: string | Buffer, mode: number, uid: number): OwnedEntry => ({
    type: "file",
    path: `${folder}/${name}`,
    base64: Buffer.from(content).toString("base64"),
    mode,
    uid,
  });
  const folders = unique([folder, ...kit.flatMap(({ path }) => ancestorsOf(`${folder}/${path}`))]).filter((one) =>
    isWithin(one, folder),
  );
  writeTree([
    ...folders.map((path) => ({ type: "folder", path, mode: 0o755 }) as const),
    ...kit.map(({ path, content, executable }) => file(path, content, executable ? 0o755 : 0o644, 0)),
    ...Object.entries(files).map(([name, content]) => file(name, content, 0o644, 0)),
    ...handed.map((name) => file(secretFileName(name), secrets[name] ?? "", 0o400, owner)),
  ]);
}

/** Any brain that has one of these mounted may use all of it: the mount decides whether it can write. */
function fillProjects(model: Model, secrets: Values["secrets"]): void {
  const paths = projectPaths(model);
  const written = writtenPaths(model);
  const isOpened = (path: string): boolean => (statSync(path).mode & OPENED) !== 0;
  for (const path of paths) run(["setfacl", "--modify", `g:${BRAINS_GID}:rwx,d:g:${BRAINS_GID}:rwx`, "--", path]);
  for (const project of model.projects)
    fillProject(
      project.path,
      project,
      paths.some((one) => isWithin(one, project.path) && isOpened(one)),
      secrets,
    );
  for (const path of paths.filter((one) => written.some((other) => isWithin(one, other) || isWithin(other, one)))) {
    chmodSync(path, statSync(path).mode | OPENED);
  }
}

function serve(model: Model): number {
  markUnready();
  const { secrets } = adminValues(model, false);
  const house = housingOf(model);
  fillSystem(model);
  for (const brain of model.brains) {
    sealWorkspace(model, brain);
    fillManaged(brain.name, house(brain), uidOfBrain(brain), handedSecretNames(brain), secrets);
    if (usesNetwork(brain))
      fillManaged(
        companionName(brain.name),
        { files: companionFiles(model, brain), kit: [] },
        COMPANION_ID,
        keyNames(brain),
        secrets,
      );
  }
  fillProjects(model, secrets);
  superviseMonitor(new Supervisor(), model);
  return EXIT.clean;
}

export function adminCommands(model: Model): Record<string, Command> {
  const { system, brains } = layoutOf(model.root);
  const workspaces = existsSync(brains) ? [{ path: brains, recursive: model.monitor.brainFolders }] : [];
  const watches = [...[system, ...model.monitor.watch].map((path) => ({ path, recursive: true })), ...workspaces];
  const verify: Command = () => {
    if (!existsSync(IMAGE.adminReady))
      stopContainer("monitor", "the admin container's monitor is not running", "see its log");
    return reportOf("verify", {});
  };
  return { serve: () => serve(model), verify, ...auditCommands(model, watches) };
}
