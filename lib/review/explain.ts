import { label } from "../model/faults";
import type { BrainModel, Model } from "../model/model";
import { ancestorsOf, isBelow } from "../model/paths";
import { READ, WRITE } from "../posture/rights";
import { callsOf, callsText } from "./api-calls";
import { waysOf } from "./egress";
import { type Account, anyEntryOf, type FileAccess, rightsText } from "./file-access";
import { holdingsOf, type Kind } from "./holdings";

export interface PathAccess {
  readonly who: string;
  readonly kind: Account["kind"];
  readonly path: string;
  /** `undeclared` where the file's mode on the host decides. */
  readonly access: string;
  readonly why: string;
}

export interface Reach {
  readonly kind: Kind;
  readonly what: string;
  readonly why: string;
}

export function accessAt(files: FileAccess, account: Account, path: string): PathAccess {
  const { rights, why, undeclared } = files.at(account, path);
  return { who: account.name, kind: account.kind, path, access: undeclared ? "undeclared" : rightsText(rights), why };
}

/** Where an account's rights begin, change or end. */
export function pathsOf(files: FileAccess, account: Account): PathAccess[] {
  const usable = (path: string): number => files.at(account, path).rights & (READ | WRITE);
  return files.turningPoints(account).flatMap((path) => {
    const [here, inside] = [usable(path), usable(anyEntryOf(path))];
    const around = usable(anyEntryOf(ancestorsOf(path).at(-1) ?? ""));
    const own = here !== 0 || around !== 0 ? [accessAt(files, account, path)] : [];
    const contents = { ...accessAt(files, account, anyEntryOf(path)), path: `${path}/*` };
    return inside & ~here ? [...own, contents] : own;
  });
}

/** All that a brain has beside paths. */
export function reachOf(model: Model, brain: BrainModel): Reach[] {
  const ways = waysOf(brain);
  const closed = { text: "no destination", why: `${label("Brain", brain.name)} is given none` };
  return [
    ...(ways.length > 0 ? ways : [closed]).map(({ text, why }): Reach => ({ kind: "egress", what: text, why })),
    ...callsOf(brain).map((one): Reach => ({ kind: "api", what: callsText(one), why: one.why })),
    ...holdingsOf(model, brain).map(({ kind, text, why }) => ({ kind, what: text, why })),
  ];
}

export interface PathReview {
  readonly path: string;
  /** Every account, those with no access too. */
  readonly accounts: readonly PathAccess[];
  /** What lies below the path, and is open to an account that has less on the path itself. */
  readonly inside: readonly PathAccess[];
  /** Who can act as one of the brains that reach it. */
  readonly through: readonly (Reach & { readonly brain: string })[];
}

export function reviewPath(model: Model, files: FileAccess, path: string): PathReview {
  const usable = (account: Account, at: string): number => files.at(account, at).rights & (READ | WRITE);
  const inside = files.accounts.flatMap((account) => {
    const here = usable(account, path);
    return pathsOf(files, account).filter((one) => isBelow(one.path, path) && usable(account, one.path) & ~here);
  });
  const reaching = new Set([
    ...files.accounts.filter((account) => usable(account, path)).map(({ name }) => name),
    ...inside.map(({ who }) => who),
  ]);
  const through = model.brains
    .filter(({ name }) => reaching.has(name))
    .flatMap((brain) =>
      reachOf(model, brain).flatMap((reach) => (reach.kind === "login" ? [{ brain: brain.name, ...reach }] : [])),
    );
  return { path, accounts: files.accounts.map((account) => accessAt(files, account, path)), inside, through };
}
