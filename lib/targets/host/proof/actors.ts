import type { Finding } from "../../../core/report";
import type { Owner, Who } from "../../access/permissions";
import type { DesiredHost } from "../desired/types";
import type { Facts, User } from "../state/facts";

export interface Actor extends Owner {
  readonly name: string;
  readonly kind: "brain" | "human" | "outsider";
  /** The groups that it has on the host, which the probes run with. */
  readonly groups: readonly number[];
  /** Its user, then the groups that it should have, which the expectations follow. */
  readonly principals: readonly Who[];
}

/** Its user and the groups that it has on the host. */
export function heldBy({ uid, gid, groups }: Actor): Who[] {
  return [`u:${uid}`, ...[gid, ...groups].map((one): Who => `g:${one}`)];
}

const NOBODY = 65534;

type Accounts = Pick<Facts, "users" | "groups">;

/** Every brain, every human, and one account that is neither. */
export function proofActors({ brains, humans, groups }: DesiredHost, accounts: Accounts): Actor[] {
  const asGroups = (gids: readonly number[]): Who[] => gids.map((gid): Who => `g:${gid}`);
  const ofBrains = new Set([
    groups.brains.gid,
    ...brains.filter(({ record }) => !record.directory).map(({ gid }) => gid),
  ]);
  const actor = (name: string, kind: Actor["kind"], principals: (user: User) => Who[]): Actor[] => {
    const user = accounts.users.get(name);
    return user
      ? [{ name, kind, uid: user.uid, gid: user.gid, groups: user.groups, principals: principals(user) }]
      : [];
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
