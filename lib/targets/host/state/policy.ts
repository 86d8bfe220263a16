import { ALL, EXECUTE, READ } from "../../../posture/rights";
import type { Inode } from "./facts";
import { type Acl, type Named, type Owner, type Permissions, sameAcl, STICKY, union, type Who } from "./permissions";

/** How to bring into line a file that is not ours, changing no more than the declaration needs. */
export interface Policy {
  readonly access: Named;
  readonly defaults: Named;
  /** The principals that a declaration, past or present, has given an entry here. They keep only what is wanted. */
  readonly revoked: ReadonlySet<Who>;
  /** Entries that a file may have inherited. */
  readonly tolerated: ReadonlySet<Who>;
  /** Every user and group of a brain, past or present. They hold nothing that is not declared. */
  readonly brains: ReadonlySet<Who>;
  /** The users and groups of the brains that may own files here. */
  readonly writers: ReadonlySet<Who>;
  /** Takes the files of any other brain, and those of `formerOwners`. */
  readonly heir: Owner;
  readonly formerOwners: readonly number[];
  /** The heir owns the file, whoever does now. */
  readonly claimed: boolean;
  /** Nobody but the owner and the declared entries has access. */
  readonly exclusive: boolean;
  /** The mode gives others nothing. For what lies where somebody may pass but not look. */
  readonly hidden: boolean;
  /**
   * How far the mask opens for our entries.
   * - `always`: it never hides one. For the path that a rule names.
   * - `once`: when an entry is added, so that a later `chmod 600` makes a file private.
   * - `public`: as `once`, but not on a file that only its owner can read.
   */
  readonly opens: "always" | "once" | "public";
}

export function applyPolicy(inode: Inode, policy: Policy): Permissions {
  const isFolder = inode.type === "folder";
  const evicted = (who: Who): boolean => policy.brains.has(who) && !policy.writers.has(who);
  const shared = isHardLinked(inode);
  const handedOver =
    !shared && (policy.claimed ? inode.uid !== policy.heir.uid : policy.formerOwners.includes(inode.uid));
  const uid = handedOver || evicted(`u:${inode.uid}`) ? policy.heir.uid : inode.uid;
  const gid = handedOver || evicted(`g:${inode.gid}`) ? policy.heir.gid : inode.gid;
  // A brain's setuid program must never become somebody else's.
  const special = isFolder || (uid === inode.uid && gid === inode.gid) ? inode.special : inode.special & STICKY;

  if (shared) return { uid, gid, special, access: narrowBrains(inode.access, policy) };
  const access = adjustAccess(inode.access, isFolder, policy);
  return { uid, gid, special, access, defaults: isFolder ? adjustDefaults(inode, access, policy) : undefined };
}

/** Such a file may really be anybody's, anywhere on the disk. All that we do to it is take access away from brains. */
export function isHardLinked(inode: Pick<Inode, "type" | "links">): boolean {
  return inode.type !== "folder" && inode.links > 1;
}

function narrowBrains(acl: Acl, policy: Policy): Acl {
  const named = new Map<Who, number>();
  for (const [who, rights] of acl.named) {
    const allowed = rights === 0 || !policy.brains.has(who) || policy.tolerated.has(who) ? ALL : policy.access.get(who);
    if (allowed !== undefined) named.set(who, rights & allowed);
  }
  return rebuild(acl, named, new Map(), 0);
}

function adjustAccess(acl: Acl, isFolder: boolean, policy: Policy): Acl {
  const wanted = [...policy.access];
  const mask = acl.mask ?? acl.group;
  const covered = wanted.some(([who]) => (acl.named.get(who) ?? 0) !== 0);
  const gained = union(wanted.map(([who, rights]) => rights & ~(acl.named.get(who) ?? 0)));
  const isPrivate = policy.opens === "public" ? !((mask | acl.other) & READ) : covered && !(mask & READ);

  let opened = isPrivate ? 0 : gained & acl.owner;
  if (policy.opens === "always") opened = union(policy.access.values()) & (isFolder ? ALL : acl.owner | ~EXECUTE);
  return rebuild(close(acl, policy), namedEntries(acl, policy.access, policy), policy.access, opened);
}

function adjustDefaults(inode: Inode, access: Acl, policy: Policy): Acl | undefined {
  // A default ACL overrides the umask, so ours gives others nothing.
  const group = inode.access.group & (inode.access.mask ?? ALL) & access.group;
  const initial: Acl = { owner: ALL, group, other: 0, named: new Map() };
  if (!inode.defaults && policy.defaults.size === 0) return undefined;

  const current = inode.defaults ?? initial;
  const named = namedEntries(current, policy.defaults, policy);
  const result = rebuild(close(current, policy), named, policy.defaults, union(policy.defaults.values()));
  const onlyOurs = current.named.size > 0 && sameAcl(result, initial);
  return onlyOurs ? undefined : result;
}

function close(acl: Acl, policy: Policy): Acl {
  if (policy.exclusive) return { ...acl, group: 0, other: 0 };
  return policy.hidden ? { ...acl, other: 0 } : acl;
}

function namedEntries(acl: Acl, wanted: Named, policy: Policy): Map<Who, number> {
  const stays = ([who, rights]: [Who, number]): boolean =>
    policy.tolerated.has(who) ||
    !(policy.revoked.has(who) || (rights !== 0 && (policy.exclusive || policy.brains.has(who))));
  return new Map([...[...acl.named].filter(stays), ...wanted]);
}

/** Sets the named entries and opens the mask by `opened`, without that widening any entry but ours. */
function rebuild(acl: Acl, named: Map<Who, number>, ours: Named, opened: number): Acl {
  const oldMask = acl.mask ?? acl.group;
  if ((opened & ~oldMask) === 0 && sameAcl(acl, { ...acl, named })) return acl;

  const hidden = opened & ~oldMask;
  for (const [who, rights] of named) if (!ours.has(who)) named.set(who, rights & ~hidden);
  if (named.size === 0) return { ...acl, group: acl.group & oldMask, mask: undefined, named };
  const group = acl.group & ~hidden;
  const mask = (oldMask | opened) & (group | union(named.values()));
  // The kernel ignores an ACL whose mask is empty, which would let named accounts in as "other".
  return { ...acl, group, named, mask: mask === 0 && oldMask !== 0 ? oldMask : mask };
}
