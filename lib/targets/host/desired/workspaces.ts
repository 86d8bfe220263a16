import { grantLabel } from "../../../model/faults";
import { ancestorsOf, isBelow } from "../../../model/paths";
import { LOAD_LINE_FILE, MANAGED_GITCONFIG, MEMORY, PROVISION_RECORD } from "../../../posture/layout";
import { ALL } from "../../../posture/rights";
import { gitconfigInclude, managedGitconfig } from "../../../workspace/git";
import { instructionFiles, type LocalTexts } from "../../../workspace/instructions";
import { filesBelow } from "../../../workspace/kit";
import { loadLineOf } from "../../../workspace/load-line";
import { provisionRecord } from "../../../workspace/records";
import type { Facts } from "../state/facts";
import { STICKY } from "../state/permissions";
import type { NodeSet } from "./node-set";
import type { Context, HostBrain, Identities } from "./types";

/** The ledger names a workspace's files by uid, so that they stay ours through a rename or the archive. */
export function workspaceKey(uid: number, name: string): string {
  return `~${uid}/${name}`;
}

export function addWorkspace(
  { model, layout, facts }: Context,
  { groups }: Identities,
  brain: HostBrain,
  local: LocalTexts,
  nodes: NodeSet,
): void {
  const { about, workspace, uid, gid, record } = brain;
  const inWorkspace = (name: string): string => `${workspace}/${name}`;
  // A directory account's primary group may be everybody's.
  const group = record.directory ? { gid: 0, rights: 0 } : { gid, rights: ALL };
  const shape = {
    owner: { uid: model.sealedWorkspaces ? 0 : uid, gid: group.gid },
    group: group.rights,
    special: model.sealedWorkspaces ? STICKY : 0,
  };
  nodes.folder(about, workspace, shape);
  nodes.folder(about, inWorkspace(".claude"), shape);

  const loadLine = loadLineOf(model, brain.model);
  const managed = {
    ...instructionFiles(model, brain.model, local),
    ...(loadLine && { [LOAD_LINE_FILE]: loadLine }),
    [MANAGED_GITCONFIG]: managedGitconfig(brain.model, workspace, (folder) => repositoriesIn(facts, folder, uid)),
    [PROVISION_RECORD]: provisionRecord(model, brain.model, { ...record, brainsGroup: groups.brains.name }),
  };
  for (const [name, content] of Object.entries(managed)) {
    nodes.file(about, inWorkspace(name), content, { key: workspaceKey(uid, name) });
  }
  nodes.file(about, inWorkspace(".gitconfig"), gitconfigInclude(), { owner: brain, edits: "prepend" });
  nodes.file(about, inWorkspace(".claude/settings.json"), "{}\n", { owner: brain, edits: "keep" });
  nodes.link(about, inWorkspace(".claude/skills"), `${layout.system}/skills_bin`, workspaceKey(uid, ".claude/skills"));
  for (const { id, path, link } of brain.model.grants) {
    nodes.link(grantLabel(brain.name, id), inWorkspace(link), path, workspaceKey(uid, link));
  }
  seedMemory(facts, brain, nodes);
}

/** Once the folder is there it is the brain's, to change or to empty. */
function seedMemory(facts: Facts, brain: HostBrain, nodes: NodeSet): void {
  const { about, workspace, movesFrom } = brain;
  const found = facts.stat(`${movesFrom ?? workspace}/${MEMORY}`);
  const wasCutShort = facts.ledger?.unfinished && !facts.ledger.seeded.includes(brain.uid);
  if (found && !(found.type === "folder" && wasCutShort)) return;
  for (const { path, content, executable } of filesBelow(`${workspace}/${MEMORY}`, brain.model.memory)) {
    for (const folder of ancestorsOf(path).filter((one) => isBelow(one, workspace)))
      nodes.folder(about, folder, { owner: brain });
    nodes.file(about, path, content, { owner: brain, executable, edits: "keep" });
  }
}

const MOST_SEARCHED = 1000;

/** Others' repositories directly inside a folder that is not one itself. Git already trusts the brain's own. */
function repositoriesIn(facts: Facts, folder: string, uid: number): string[] {
  const names = facts.list(folder);
  if (names.includes(".git") || names.length > MOST_SEARCHED) return [];
  return names.filter((name) => ![undefined, uid].includes(facts.stat(`${folder}/${name}/.git`)?.uid)).sort();
}
