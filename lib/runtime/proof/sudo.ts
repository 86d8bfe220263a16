import { existsSync, readFileSync } from "node:fs";
import type { Actor } from "../../targets/host/proof/expectations";
import type { Facts } from "../../targets/host/state/facts";
import { attempt } from "../system/programs";

interface Sudoers {
  readonly User_Specs?: { User_List: { username?: string; userid?: number; usergroup?: string; usergid?: number }[] }[];
}

/** What sudo says that each brain may run, for those that may run anything. */
export function sudoRights(brains: readonly Actor[], groups: Facts["groups"]): Map<Actor, string> {
  if (!["/usr/bin/sudo", "/usr/local/bin/sudo", "/bin/sudo"].some((path) => existsSync(path))) return new Map();
  const answers = suspects(brains, groups).flatMap((brain): [Actor, string][] => {
    const listing = attempt(["sudo", "-n", "-l", "-U", brain.name]).stdout.toString();
    const [, commands] = listing.split(/may run the following commands.*\n/);
    return commands === undefined ? [] : [[brain, commands.trim().replace(/\s*\n\s*/g, "; ")]];
  });
  return new Map(answers);
}

/** Asking sudo takes a process for each brain, so it is only asked about those that a rule could mean. */
function suspects(brains: readonly Actor[], groups: Facts["groups"]): readonly Actor[] {
  const nsswitch = existsSync("/etc/nsswitch.conf") ? readFileSync("/etc/nsswitch.conf", "utf8") : "";
  const { status, stdout } = attempt(["cvtsudoers", "--output-format=json", "--expand-aliases", "/etc/sudoers"]);
  if (status !== 0 || /^sudoers:.*\b(ldap|sss)\b/m.test(nsswitch)) return brains;

  const subjects = (JSON.parse(stdout.toString()) as Sudoers).User_Specs?.flatMap((spec) => spec.User_List) ?? [];
  // A group that is not local may be one of a directory's, which only a directory's account can be in.
  const localGids = new Set([...groups.values()].filter(({ local }) => local).map(({ gid }) => gid));
  return brains.filter(({ name, uid, gid, groups: others }) =>
    subjects.some(({ username, userid, usergroup, usergid }) => {
      const gids = [gid, ...others];
      if (username !== undefined) return username === "ALL" || username.toLowerCase() === name;
      if (userid !== undefined) return userid === uid;
      if (usergid !== undefined) return gids.includes(usergid);
      if (usergroup === undefined) return true;
      const group = groups.get(usergroup) ?? groups.get(usergroup.toLowerCase());
      return group ? gids.includes(group.gid) : gids.some((one) => !localGids.has(one));
    }),
  );
}
