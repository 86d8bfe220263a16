import type { DesiredHost } from "../desired/types";
import type { Finding } from "../report";
import type { Facts, User } from "../state/facts";
import type { Who } from "../state/permissions";
import type { Actor } from "./expectations";

const NOBODY = 65534;

type Accounts = Pick<Facts, "users" | "groups">;

/** Every brain, every human, and one account that is neither. */
export function actorsOf({ brains, humans, groups }: DesiredHost, accounts: Accounts): Actor[] {
  const asGroups = (gids: readonly number[]): Who[] => gids.map((gid): Who => `g:${gid}`);
  const ofBrains = new Set([
    groups.brains.gid,
    ...brains.filter(({ record }) => !record.directory).map(({ gid }) => gid),
  ]);
  const actor = (name: string, kind: Actor["kind"], should: (user: User) => Who[]): Actor[] => {
    const user = accounts.users.get(name);
    return user ? [{ name, kind, uid: user.uid, gid: user.gid, groups: user.groups, principals: should(user) }] : [];
  };
  return [
    ...brains.flatMap(({ name, uid, gid, model }) => {
      const declared = model.directoryAccount?.groups.flatMap((group) => accounts.groups.get(group)?.gid ?? []) ?? [];
      return actor(name, "brain", () => [`u:${uid}`, ...asGroups([gid, groups.brains.gid, ...declared])]);
    }),
    ...humans.flatMap(({ name }) =>
      actor(name, "human", ({ uid, gid, groups: others }) => [
        `u:${uid}`,
        ...asGroups([groups.humans.gid, ...[gid, ...others].filter((one) => !ofBrains.has(one))]),
      ]),
    ),
    {
      name: "nobody",
      kind: "outsider",
      uid: NOBODY,
      gid: NOBODY,
      groups: [],
      principals: [`u:${NOBODY}`, `g:${NOBODY}`],
    },
  ];
}

/** Missing accounts, brains in a group that they were not given, and strangers in our groups. */
export function* membershipFindings(desired: DesiredHost, accounts: Accounts, brains: Actor[]): Iterable<Finding> {
  const finding = (who: string, access: string, expected: string, seen: string, declaration: string): Finding => ({
    who,
    path: access === "account" ? "/etc/passwd" : "/etc/group",
    access,
    expected,
    seen,
    declaration,
  });
  const actors = new Map(brains.map((actor) => [actor.name, actor]));
  for (const { name, about } of desired.brains) {
    const actor = actors.get(name);
    if (!actor) yield finding(name, "account", "present", "missing", about);
    for (const gid of actor ? new Set([actor.gid, ...actor.groups]) : []) {
      if (actor?.principals.includes(`g:${gid}`)) continue;
      yield finding(name, `group ${desired.nameOf(`g:${gid}`).slice(2)}`, "not a member", "a member", about);
    }
  }
  for (const role of ["brains", "humans"] as const) {
    const { name, gid, directory } = desired.groups[role];
    const declared = new Set(desired[role].map((member) => member.name));
    const primary = [...accounts.users.values()].filter((user) => user.gid === gid).map((user) => user.name);
    for (const member of directory ? [] : [...primary, ...(accounts.groups.get(name)?.members ?? [])]) {
      if (declared.has(member) || actors.has(member)) continue;
      yield finding(member, `group ${name}`, "not a member", "a member", desired.context.about);
    }
  }
}
