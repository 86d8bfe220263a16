import { posix } from "node:path";
import { quoted, refuse } from "../../../core/faults";
import { type Layout, layoutOf, PROVISION_RECORD } from "../../../core/layout";
import { ancestorsOf, isBelow } from "../../../core/paths";
import { type Report, makeReport } from "../../../core/report";
import { withUnixLines } from "../../../core/text";
import { READ, WRITE } from "../../../features/access/rules";
import { readBrainRules } from "../../../features/upstream/brain-rules";
import { isBranded } from "../../../targets/host/desired/identities";
import { type FoundBrain, type FoundGrant, renderDeclaration } from "../../../targets/host/render/declaration";
import type { Inode, User } from "../../../targets/host/state/facts";
import { observeAccounts } from "../../linux/accounts";
import { readPath, statPath } from "../../linux/descriptors";
import { hasAcl } from "../../linux/inodes";
import { attempt } from "../../linux/programs";
import { bytesOf } from "../../linux/raw-paths";
import { walk } from "../../linux/walk";
import { findEndings } from "./adopt-endings";
import type { Invocation } from "./invocation";

const LARGEST_BRIEF = 100_000;

/** Prints the declaration of an install that the scripts of Horizon AIOS made. It changes nothing. */
export function adopt({ model, options }: Invocation): Report {
  const layout = layoutOf(model.root);
  if (!statPath(layout.system)) {
    const problem = `${quoted(model.root)} holds no install`;
    refuse("not-found", { construct: "Adoption", field: "root", problem, fix: "give its root" });
  }
  const { users, groups } = observeAccounts([]);
  const accounts = [...users.values()].filter((user) => isBranded(user) && statPath(`${layout.brains}/${user.name}`));
  const notices = ["Brains could edit their own role and record. Read both before you apply this."];
  const grants = findGrants(layout, accounts, options.scan ?? [], notices);

  for (const { name, gid } of accounts) {
    const others = [...groups.values()].filter(
      (group) => group.members.includes(name) && group.gid !== gid && group.name !== "brains",
    );
    for (const group of others)
      notices.push(`${name} will leave the group ${group.name}. Declare a grant for what it needs of it.`);
  }
  const brains = accounts.map((account): FoundBrain => {
    const { name, uid } = account;
    const read = (path: string): string | undefined => readOwnText(path, notices);
    const endings = findEndings(layout, account, notices);
    const record = read(`${layout.brains}/${name}/${PROVISION_RECORD}`) ?? "";
    const automation = /"automation":\s*"(scheduled|daemon)"/.exec(record)?.[1];
    const rules = readBrainRules(layout, name, read, notices);
    return { name, uid, automation, ...rules, ...endings, grants: grants.get(uid) ?? [] };
  });
  notices.push(
    "The monitor of Horizon AIOS and its jobs in root's crontab end. Our monitor and retention replace them; driftCheck replaces the nightly harden.",
    "Its doctor will fail each workspace, which root now owns to protect the rules. Do not run its harden for that. sealedWorkspaces: false satisfies it, and lets a brain edit its own rules.",
  );
  const humans = groups.get("horizon_humans")?.members ?? [];
  const declaration = renderDeclaration({ id: model.id, root: model.root, humans, source: findSource(layout), brains });
  return makeReport("adopt", { declaration, notices });
}

/** A link of either kind could lead to a file that only root may read. */
function readOwnText(path: string, notices: string[]): string | undefined {
  const stat = statPath(path);
  const text = stat?.links === 1 ? readPath(path, LARGEST_BRIEF)?.toString() : undefined;
  if (text !== undefined && !text.includes("\0")) return withUnixLines(text);
  if (stat) notices.push(`Skipped ${quoted(path)}: it is not a plain text file of at most ${LARGEST_BRIEF} bytes.`);
  return undefined;
}

/** Humans could write this `.git`, so it is read as text and git never runs in it. */
function findSource({ git: folder }: Layout): { git: string; ref: string } | undefined {
  const input = readPath(`${folder}/config`, LARGEST_BRIEF);
  const git =
    input && attempt(["git", "config", "--file", "-", "remote.origin.url"], { input }).stdout.toString().trim();
  const ref = readPath(`${folder}/HEAD`, 1024)?.toString().trim().replace("ref: refs/heads/", "");
  return git && ref ? { git: git.replace(/^(https?:\/\/)[^/]*@/i, "$1"), ref } : undefined;
}

/** By uid, the outermost paths whose ACL names the brain, and any inside those that give more. */
function findGrants(layout: Layout, brains: User[], elsewhere: string[], notices: string[]): Map<number, FoundGrant[]> {
  const found = new Map(brains.map(({ uid }) => [uid, new Map<string, FoundGrant>()]));
  const stops = [layout.system, layout.brains, layout.git];
  const skipped = (path: string, why: string): void => void notices.push(`Skipped ${quoted(path)}: ${why}.`);
  const namesSomebody = (inode: Inode): boolean => hasAcl(inode) && inode.access.named.size > 0;
  for (const top of [layout.root, ...elsewhere.map((path) => posix.resolve(path))]) {
    walk(top, { recursive: true, stops, skipped }, (batch) => {
      for (const { rawPath, inode } of batch.filter(({ inode }) => namesSomebody(inode))) {
        const { named, mask = 0 } = inode.access;
        for (const { uid, gid } of brains) {
          const rights = (named.get(`u:${uid}`) ?? named.get(`g:${gid}`) ?? 0) & mask;
          if (!(rights & READ)) continue;
          const path = bytesOf(rawPath).toString();
          const access = rights & WRITE ? "write" : "read";
          const grants = found.get(uid);
          const covered = ancestorsOf(path).some((above) =>
            ["write", access].includes(grants?.get(above)?.access ?? ""),
          );
          if (!covered)
            grants?.set(path, {
              id: isBelow(path, layout.projects) ? posix.relative(layout.projects, path) : path,
              access,
            });
        }
      }
      return batch.map(({ inode }) => (namesSomebody(inode) ? {} : { forAlike: () => undefined }));
    });
  }
  return new Map([...found].map(([uid, grants]) => [uid, [...grants.values()]]));
}
