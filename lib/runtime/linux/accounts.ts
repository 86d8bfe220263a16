import { existsSync, readFileSync } from "node:fs";
import { chunks, unique } from "../../core/collections";
import type { Facts, Group, User } from "../../targets/host/state/facts";
import { request } from "./helper/helper";
import { attempt, outcomeOf, outputOf, run } from "./programs";
import { bytesOf, rawOf } from "./raw-paths";

const KEY_NOT_FOUND = 2;

/** Every change of an account goes through this function or `endLogins`. An apply may make thousands. */
export function accountTool(argv: readonly string[], tolerates?: readonly number[]): void {
  const [status, printed = ""] = request(["run_program", ...argv.map(rawOf)]);
  outputOf(argv, outcomeOf(Number(status), bytesOf(printed).toString().trim()), tolerates);
}

/** Has logind end the account's sessions, if it can. The caller ends whatever is left. */
export function endLogins(uid: number): void {
  if (existsSync(`/run/systemd/users/${uid}`)) attempt(["loginctl", "terminate-user", `${uid}`]);
}

/** Creates a person's account, with a home and a group of its own. */
export function createLogin(name: string, id: number, comment: string): void {
  const noSubordinates = ["--key", "SUB_UID_COUNT=0", "--key", "SUB_GID_COUNT=0"];
  const settings = ["--uid", `${id}`, "--gid", `${id}`, "--comment", comment, "--shell", "/bin/bash"];
  accountTool(["groupadd", "--force", "--gid", `${id}`, name]);
  accountTool(["useradd", "-l", "--create-home", ...noSubordinates, ...settings, name]);
}

function rows(text: string): string[][] {
  return text
    .split("\n")
    .filter((line) => /^[^#+-]/.test(line))
    .map((line) => line.split(":"));
}

function localRows(file: string): string[][] {
  return rows(readFileSync(`/etc/${file}`, "utf8"));
}

function getent(database: string, keys: readonly string[]): string {
  return chunks(keys, 2000)
    .map((some) => run(["getent", database, "--", ...some], { tolerates: [KEY_NOT_FOUND] }))
    .join("");
}

/** A directory may refuse to list its accounts, so each name and number that matters is asked for. */
function withDirectory(file: "passwd" | "group", keys: readonly string[]): { fields: string[]; local: boolean }[] {
  const local = localRows(file);
  const known = new Set(local.flatMap(([name, , id]) => [name, id]));
  const unknown = unique(keys).filter((key) => !known.has(key));
  const remote = rows(getent(file, unknown));
  // In a map, the last of a name wins; on the host the first local one does.
  return [
    ...remote.map((fields) => ({ fields, local: false })),
    ...local.reverse().map((fields) => ({ fields, local: true })),
  ];
}

/** Every local account and group, and those of `keys` (names and numbers) that a directory knows. */
export function observeAccounts(keys: readonly string[]): Pick<Facts, "users" | "groups"> {
  const hashes = new Map(localRows("shadow").map(([name, hash]) => [name, hash]));
  const accounts = withDirectory("passwd", keys);
  const asked = new Set(keys);
  const named = unique(accounts.flatMap(({ fields: [name = ""] }) => (asked.has(name) ? [name] : [])));
  const memberships = new Map(
    getent("initgroups", named)
      .split("\n")
      .map((line) => line.trim().split(/\s+/))
      .map(([name, ...gids]) => [name, gids.map(Number)]),
  );

  const users = accounts.map(
    ({ fields: [name = "", password, uid, gid, comment = "", home = "", shell = ""], local }): User => {
      const locked = /^[!*]/.test((password === "x" ? hashes.get(name) : password) ?? "");
      const groups = memberships.get(name) ?? [];
      return { name, uid: Number(uid), gid: Number(gid), comment, home, shell, local, locked, groups };
    },
  );
  const groups = withDirectory("group", keys).map(({ fields: [name = "", , gid, members = ""], local }): Group => ({
    name,
    gid: Number(gid),
    members: members.split(",").filter((member) => member !== ""),
    local,
  }));
  return {
    users: new Map(users.map((user) => [user.name, user])),
    groups: new Map(groups.map((group) => [group.name, group])),
  };
}
