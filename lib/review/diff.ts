import { isDeepStrictEqual } from "node:util";
import { mapValues, sortedBy, unique } from "../model/collections";
import { label } from "../model/faults";
import type { BrainModel, Model } from "../model/model";
import { ancestorsOf } from "../model/paths";
import { EXECUTE } from "../posture/rights";
import { callsBeyond, callsOf, callsText } from "./api-calls";
import { waysBeyond, waysOf } from "./egress";
import { type Account, anyEntryOf, FileAccess, rightsText, type Standing } from "./file-access";
import { type Effect, guardsOf, HELD_PROPS, type Holding, holdingsOf, type Kind } from "./holdings";

export interface AccessChange {
  readonly effect: Effect;
  /** An account, or `install ID` for what is about all. */
  readonly who: string;
  readonly kind: Kind;
  readonly what: string;
  readonly why: string;
}

type Found = Omit<AccessChange, "who">;

export const EFFECTS: readonly Effect[] = ["widens", "narrows", "changes"];
const OPPOSITE = { widens: "narrows", narrows: "widens", changes: "changes" } as const;

/** One account in one of the two declarations. */
interface Side {
  readonly model: Model;
  readonly files: FileAccess;
  readonly account: Account;
  readonly brain?: BrainModel;
}

function sidesOf(model: Model | undefined): Map<string, Side> {
  if (!model) return new Map();
  const files = new FileAccess(model);
  const brains = new Map(model.brains.map((brain) => [brain.name, brain]));
  return new Map(
    files.accounts.map((account) => [
      `${account.kind} ${account.name}`,
      { model, files, account, brain: brains.get(account.name) },
    ]),
  );
}

/** All that differs between two declarations. With no `old`, everything is new. */
export function diffAccess(old: Model | undefined, next: Model): AccessChange[] {
  const renames = old ? renamesOf(old, next) : new Map<string, string>();
  const [before, after] = [sidesOf(old && withNames(old, renames)), sidesOf(next)];
  const changes = unique([...before.keys(), ...after.keys()]).flatMap((key) => {
    const [was, is] = [before.get(key), after.get(key)];
    const who = (is ?? was)?.account.name ?? "";
    return [...accountChanges(was, is)].map((found) => ({ who, ...found }));
  });
  for (const [former, who] of renames)
    changes.push({ who, effect: "changes", kind: "account", what: `was named ${former}`, why: "renamedFrom" });
  const ofInstall = old ? [...installChanges(old, next)].map((found) => ({ who: `install ${next.id}`, ...found })) : [];
  return sortedBy([...changes, ...ofInstall], ({ effect, who }) => `${EFFECTS.indexOf(effect)} ${who}`);
}

function renamesOf(old: Model, next: Model): Map<string, string> {
  const known = new Set(old.brains.map(({ name }) => name));
  return new Map(
    next.brains.flatMap(({ name, renamedFrom }) =>
      renamedFrom !== undefined && known.has(renamedFrom) && !known.has(name) ? [[renamedFrom, name]] : [],
    ),
  );
}

/** A renamed brain keeps its uid and its work, so it is compared with its former self. */
function withNames(model: Model, renames: ReadonlyMap<string, string>): Model {
  const renamed = (name: string): string => renames.get(name) ?? name;
  const rules = model.posture.rules.map((rule) => ({ ...rule, principal: rule.principal?.replace(/[^:]+$/, renamed) }));
  const brains = model.brains.map((brain) => ({ ...brain, name: renamed(brain.name) }));
  const policies = mapValues(model.policies, (policy) => ({ ...policy, brains: policy.brains?.map(renamed) }));
  return { ...model, brains, policies, posture: { ...model.posture, rules } };
}

function* accountChanges(was: Side | undefined, is: Side | undefined): Iterable<Found> {
  if (is && !was && is.account.kind !== "other") {
    const what = is.brain
      ? "is a new brain, with a workspace and the shared tools"
      : "is enrolled, and can act as any brain";
    yield { effect: "widens", kind: "account", what, why: is.brain?.role ?? "humans" };
  }
  if (was && !is && was.account.kind !== "other") {
    const what = was.brain ? "is retired" : "is no longer enrolled";
    const fate = was.brain?.protect ? "it is protected, so a host will refuse" : "its workspace goes to the archive";
    yield { effect: "narrows", kind: "account", what, why: was.brain ? fate : "humans" };
  }
  yield* fileChanges(was, is);

  const [before, after] = [was?.brain, is?.brain];
  const [oldWays, newWays] = [before ? waysOf(before) : [], after ? waysOf(after) : []];
  const [oldCalls, newCalls] = [before ? callsOf(before) : [], after ? callsOf(after) : []];
  for (const [effect, verb, ways, calls] of [
    ["widens", "gains", waysBeyond(newWays, oldWays), callsBeyond(newCalls, oldCalls)],
    ["narrows", "loses", waysBeyond(oldWays, newWays), callsBeyond(oldCalls, newCalls)],
  ] as const) {
    for (const { text, why } of ways) yield { effect, kind: "egress", what: `${verb} ${text}`, why };
    for (const one of calls) yield { effect, kind: "api", what: `${verb} ${callsText(one)}`, why: one.why };
  }

  // The guards of a brain that comes or goes protect nothing that was there without them.
  const held = (side: Side | undefined): Holding[] =>
    (side?.brain ? holdingsOf(side.model, side.brain) : []).filter(
      ({ effect }) => (before && after) || effect !== "narrows",
    );
  yield* holdingChanges(held(was), held(is));
  if (!before || !after) return;
  yield* hostChanges(before, after);
  const told = [
    ...HELD_PROPS,
    "grants",
    "egress",
    "hostLabels",
    "renamedFrom",
    ...(keepsApiSettings(before, after) ? ["apis"] : []),
  ];
  yield* otherChanges(before, after, told);
}

/** Those that the calls do not show. A grant that comes or goes is told by its calls. */
function keepsApiSettings(before: BrainModel, after: BrainModel): boolean {
  const settings = ({ apis }: BrainModel, { apis: others }: BrainModel): object[] =>
    apis
      .filter(({ name }) => apis.length === others.length || others.some((other) => other.name === name))
      .map(({ name, ca, header, valuePrefix, requestsPerMinute }) => [
        name,
        ca,
        header,
        valuePrefix,
        requestsPerMinute,
      ]);
  return isDeepStrictEqual(settings(before, after), settings(after, before));
}

const NOTHING: Standing = { rights: 0, why: "" };

function* fileChanges(was: Side | undefined, is: Side | undefined): Iterable<Found> {
  const points = ({ files, account }: Side): string[] => {
    if ((was && is) || account.kind === "other") return files.turningPoints(account);
    // The line about the account stands for what all of its kind have.
    const { brains, projects } = files.layout;
    const usual = [`${brains}/${account.name}`, `${projects}/${account.name}`];
    const own = files.turningPoints({ ...account, groups: account.groups.slice(1) });
    return own.filter((path) => path !== usual[account.kind === "brain" ? 0 : 1]);
  };
  const paths = unique([was, is].flatMap((side) => (side ? points(side) : []))).sort();
  const told = new Set<string>();
  for (const path of paths) {
    const views = (side: Side | undefined): Standing[] =>
      side
        ? [
            side.files.at(side.account, path),
            side.files.at(side.account, anyEntryOf(path)),
            side.files.at(side.account, anyEntryOf(path), true),
          ]
        : [];
    const [before, after] = [views(was), views(is)];
    for (const [effect, more, less] of [
      ["widens", after, before],
      ["narrows", before, after],
    ] as const) {
      const beyond = ({ rights, passage }: Standing, view: number): boolean =>
        (rights & ~(passage ? EXECUTE : 0) & ~(less[view] ?? NOTHING).rights) !== 0;
      const view = more.findIndex(beyond);
      const [high, low = NOTHING] = [more[view], less[view]];
      if (!high) continue;
      const key = (folder: string): string => JSON.stringify([effect, folder, high.why, high.rights, low.rights]);
      if (ancestorsOf(path).some((folder) => told.has(key(folder)))) continue;
      told.add(key(path));
      const place = [path, `what is in ${path}`, `what is already in ${path}`][view];
      const rest =
        low.rights === 0 || low.passage ? "" : ` (${effect === "widens" ? "had" : "keeps"} ${rightsText(low.rights)})`;
      const what = `${effect === "widens" ? "gains" : "loses"} ${rightsText(high.rights)} on ${place}${rest}`;
      yield { effect, kind: "files", what, why: high.why };
    }
  }
}

function* holdingChanges(old: readonly Holding[], next: readonly Holding[]): Iterable<Found> {
  const byKey = (all: readonly Holding[]): Map<string, Holding> =>
    new Map(all.map((one) => [`${one.kind} ${one.key ?? one.text}`, one]));
  const [before, after] = [byKey(old), byKey(next)];
  for (const [key, { kind, text, why, effect, settings }] of after) {
    const was = before.get(key);
    if (!was) yield { effect, kind, what: `gains ${text}`, why };
    else if (!isSame(was.settings, settings)) {
      const what = was.text === text ? `${text} is changed` : `${was.text} becomes ${text}`;
      yield { effect: "changes", kind, what, why };
    }
  }
  for (const [key, { kind, text, why, effect }] of before) {
    // To be denied is stricter than to be asked about.
    const isStricter = kind === "guard" && after.has(key.replace("rule: ask ", "rule: deny "));
    if (!after.has(key) && !isStricter) yield { effect: OPPOSITE[effect], kind, what: `loses ${text}`, why };
  }
}

/** On another host, the same grants are other files. */
function* hostChanges(before: BrainModel, after: BrainModel): Iterable<Found> {
  const why = `hostLabels of ${label("Brain", after.name)}`;
  for (const [effect, verb, { hostLabels: more }, { hostLabels: less }] of [
    ["widens", "gains", after, before],
    ["narrows", "loses", before, after],
  ] as const) {
    if (!less) continue;
    const known = new Set(less.map((one) => one.toLowerCase()));
    const hosts = more?.filter((one) => !known.has(one.toLowerCase())).map((one) => `the hosts labelled ${one}`);
    for (const some of hosts ?? [`the hosts with none of the labels ${less.join(", ")}`])
      yield { effect, kind: "account", what: `${verb} ${some}`, why };
  }
}

function* installChanges(old: Model, next: Model): Iterable<Found> {
  yield* holdingChanges(guardsOf(old), guardsOf(next));
  const doomed = new Set(old.retirement.deleteWorkOf);
  for (const name of next.retirement.deleteWorkOf.filter((one) => !doomed.has(one)))
    yield { effect: "changes", kind: "account", what: `deletes the work of ${name}`, why: "retirement.deleteWorkOf" };
  // The load line has the commit, which differs in every change.
  yield* otherChanges(old, next, ["brains", "humans", "sealedWorkspaces", "loadLine"]);
}

/** As JSON, where a prop that is undefined is one that is absent. */
function isSame(a: unknown, b: unknown): boolean {
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(a, b) || isDeepStrictEqual(plain(a), plain(b));
}

/** Names the other props that differ, so that a reviewer knows what is left to read. */
function* otherChanges(old: object, next: object, told: readonly string[]): Iterable<Found> {
  const [before, after] = [new Map(Object.entries(old)), new Map(Object.entries(next))];
  const props = unique([...before.keys(), ...after.keys()]).filter(
    (prop) => !told.includes(prop) && !isSame(before.get(prop), after.get(prop)),
  );
  if (props.length > 0) yield { effect: "changes", kind: "setting", what: `differs in ${props.join(", ")}`, why: "" };
}
