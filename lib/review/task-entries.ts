import { isWithin } from "../model/paths";
import { tasksFolder } from "../posture/layout";
import { EXECUTE, READ, WRITE } from "../posture/rights";
import type { AccessTable, Entry } from "../targets/host/desired/access-table";
import { NodeSet } from "../targets/host/desired/node-set";
import { addTasks } from "../targets/host/desired/tasks";
import type { Context, Identities } from "../targets/host/desired/types";

/** The folders of human-owned tasks get their ACLs outside the posture table, so they are read from their nodes. */
export function taskEntries(context: Context, identities: Identities, table: AccessTable): Entry[] {
  const nodes = new NodeSet(context.model.root, table);
  const claims = addTasks(context, identities, nodes);
  const uids = new Map(identities.brains.map(({ name, uid }) => [name, uid]));
  const ofFolders = [...nodes.complete().values()].flatMap((node) => {
    if (node.type !== "folder" || !isWithin(node.path, tasksFolder(context.model.root))) return [];
    return [...node.permissions.access.named].map(([who, rights]): Entry => {
      const reach = rights === EXECUTE ? "passage" : "tree";
      return { path: node.path, who, rights, reach, about: `tasks of ${node.about}` };
    });
  });
  const ofLogs = claims
    .filter(({ access, allowed }) => access === "append" && allowed)
    .map(({ brain, path, about }): Entry => {
      const who = `u:${uids.get(brain) ?? 0}` as const;
      return { path, who, rights: READ | WRITE, reach: "self", about: `tasks of ${about}, only to append` };
    });
  return [...ofFolders, ...ofLogs];
}
