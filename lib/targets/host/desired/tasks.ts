import { posix } from "node:path";
import { quoted } from "../../../model/faults";
import { taskFolder, tasksFolder } from "../../../posture/layout";
import { ALL, EXECUTE, READ } from "../../../posture/rights";
import { plain, ROOT, type Who } from "../state/permissions";
import type { NodeSet } from "./node-set";
import type { Claim, Context, Identities } from "./types";

/** The folders of all tasks that the host has had. */
export function formerTasks({ model, facts }: Context): string[] {
  return Object.keys(facts.ledger?.files ?? {}).filter(
    (path) => posix.dirname(path) === tasksFolder(model.root) && facts.stat(path),
  );
}

/**
 * A task's folder decides who reaches it, and only its owner can make the file `done` there. Its log is append-only,
 * which also freezes the log's permissions, so those are open. Returns what the proof must try.
 */
export function addTasks(context: Context, { brains, humans, groups }: Identities, nodes: NodeSet): Claim[] {
  const { model, about, faults } = context;
  const folder = (about: string, path: string, entries: [Who, number][]): void =>
    nodes.add({ type: "folder", path, about, key: path, permissions: plain(ROOT, 0o700, new Map(entries)) });
  const everyHuman: Who = `g:${groups.humans.gid}`;
  // A task that leaves the declaration keeps its log, for humans to read.
  const former = formerTasks(context);
  for (const path of former) folder(about, path, [[everyHuman, READ | EXECUTE]]);

  const claims = brains.flatMap(({ name: brain, uid, about, model: { tasks } }) =>
    Object.entries(tasks).flatMap(([name, { title, description, owner }]): Claim[] => {
      const [path, human] = [taskFolder(model.root, brain, name), humans.find((one) => one.name === owner)];
      if (owner !== undefined && !human)
        faults.push({
          construct: about,
          field: `tasks.${name}.owner`,
          problem: `${quoted(owner)} is not an enrolled human`,
          fix: "add it to the install's humans",
        });
      const closers: [Who, number][] = human
        ? [
            [everyHuman, READ | EXECUTE],
            [`u:${human.uid}`, ALL],
          ]
        : [[everyHuman, ALL]];
      folder(about, path, [[`u:${uid}`, READ | EXECUTE], ...closers]);
      nodes.systemFile(about, `${path}/task.md`, `# ${title}\n\n${description}\n`);
      nodes.add({
        type: "file",
        path: `${path}/log`,
        about,
        edits: "keep",
        content: Buffer.alloc(0),
        permissions: plain(ROOT, 0o666),
      });
      return [
        { brain, about, path: `${path}/log`, folder: false, access: "append", allowed: true },
        { brain, about, path: `${path}/log`, folder: false, access: "write", allowed: false },
        { brain, about, path, folder: true, access: "write", allowed: false },
      ];
    }),
  );
  if (claims.length + former.length > 0)
    folder(about, tasksFolder(model.root), [
      [everyHuman, READ | EXECUTE],
      [`g:${groups.brains.gid}`, EXECUTE],
    ]);
  return claims;
}
