import type { IConstruct } from "constructs";
import { commitOf } from "../files/commit";
import { sourcesIn } from "../files/sources";
import { groupBy } from "../model/collections";
import { compileDeclaration } from "../compiler/compile";
import type { Entry } from "../compiler/entries";
import { alongWith, type Fault, label, refuse, refuseAny, teamLabel } from "../model/faults";
import type { Model } from "../model/model";
import { INVARIANTS, violationsOf } from "../policy/invariants";
import { type Declared, enclosing, kindOf } from "./declared";
import type { HorizonInstall, HorizonInstallProps } from "./horizon-install";
import type { Policy } from "./policy";

/** Turns a construct tree into its model, or throws a `HorizonError` with every fault. */
export function compile(install: HorizonInstall): Model {
  if (kindOf(install) !== "HorizonInstall") {
    refuse({
      construct: "Declaration",
      field: "install",
      problem: "is not a HorizonInstall",
      fix: "pass the install, and in a declaration file end with `export default install`",
    });
  }
  const faults: Fault[] = [];
  const teams = groupBy(membersOf(install, "AgentTeam"), ownerOf);
  const withTeams = (owner: Declared<unknown>): Entry => {
    const own = teams.get(owner) ?? [];
    for (const [id] of [...groupBy(own, ({ declaredId }) => declaredId)].filter(([, alike]) => alike.length > 1))
      faults.push({
        construct: teamLabel(id),
        field: "name",
        problem: "is a duplicate in its scope",
        fix: "rename one",
      });
    const props = owner.props as { teams?: object } | undefined;
    const all = { ...props?.teams, ...Object.fromEntries(own.map((team) => [team.declaredId, team.props])) };
    return own.length > 0 ? { id: owner.declaredId, props: { ...props, teams: all } } : entryOf(owner);
  };
  const declaration = {
    ...asStored(install, withTeams(install), faults),
    brains: membersOf(install, "Brain").map((brain) => ({
      ...withTeams(brain),
      grants: membersOf(brain, "ProjectGrant").map(entryOf),
      jobs: membersOf(brain, "BrainJob").map(entryOf),
      tasks: membersOf(brain, "LongTask").map(entryOf),
      apis: membersOf(brain, "ApiGrant").map(entryOf),
      pods: membersOf(brain, "BrainPod").map(entryOf),
    })),
    projects: membersOf(install, "Project").map(withTeams),
    monitors: membersOf(install, "MonitorService").map(entryOf),
  };
  const model = alongWith(faults, () => compileDeclaration(declaration, sourcesIn(install.folder)));
  // Only here is the declaration whole: a host's stored part lacks the brains that run elsewhere.
  const invariants = [...INVARIANTS, ...install.invariants];
  refuseAny([...faults, ...violationsOf(model, invariants)]);
  return model;
}

/** The install's props with its policies and its commit, and without its functions. */
function asStored(install: HorizonInstall, { id, props: given }: Entry, faults: Fault[]): Entry {
  const { invariants, ...props } = given as HorizonInstallProps & { policies?: object };
  const policies: Record<string, unknown> = { ...props.policies };
  for (const policy of membersOf(install, "Policy") as Policy[]) {
    const [{ declaredId }, brain] = [policy, enclosing("Brain", policy) as Declared<unknown> | undefined];
    if (Object.hasOwn(policies, declaredId))
      faults.push({
        construct: label("Policy", declaredId),
        field: "id",
        problem: "is a duplicate",
        fix: "rename one, or declare it once and list its brains",
      });
    policies[declaredId] = brain ? { brains: [brain.declaredId], ...policy.props } : policy.props;
  }
  const { loadLine = {} } = props;
  const findsCommit = typeof loadLine === "object" && loadLine?.enabled !== false && loadLine?.commit === undefined;
  return {
    id,
    props: { ...props, policies, loadLine: findsCommit ? { ...loadLine, commit: commitOf(install.folder) } : loadLine },
  };
}

function ownerOf(team: IConstruct): IConstruct | undefined {
  return enclosing("Brain", team) ?? enclosing("Project", team) ?? enclosing("HorizonInstall", team);
}

function entryOf({ declaredId, props }: Declared<unknown>): Entry {
  return { id: declaredId, props };
}

/** The constructs of a kind below `owner`, however deep users nest their own constructs between. */
function membersOf(owner: IConstruct, kind: string): Declared<unknown>[] {
  const belongs = (member: IConstruct): boolean => enclosing(kindOf(owner) ?? "", member) === owner;
  return owner.node.findAll().filter((member) => kindOf(member) === kind && belongs(member)) as Declared<unknown>[];
}
