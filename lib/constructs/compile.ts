import type { IConstruct } from "constructs";
import { compileDeclaration, type Entry } from "../model/compile";
import { refuse } from "../model/faults";
import type { Model } from "../model/model";
import { type Declared, enclosing, kindOf } from "./declared";
import type { HorizonInstall } from "./horizon-install";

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
  return compileDeclaration({
    ...entryOf(install),
    brains: membersOf(install, "Brain").map((brain) => ({
      ...entryOf(brain),
      grants: membersOf(brain, "ProjectGrant").map(entryOf),
      jobs: membersOf(brain, "BrainJob").map(entryOf),
      pods: membersOf(brain, "BrainPod").map(entryOf),
    })),
    projects: membersOf(install, "Project").map(entryOf),
    monitors: membersOf(install, "MonitorService").map(entryOf),
  });
}

function entryOf({ declaredId, props }: Declared<unknown>): Entry {
  return { id: declaredId, props };
}

/** The constructs of a kind below `owner`, however deep users nest their own constructs between. */
function membersOf(owner: IConstruct, kind: string): Declared<unknown>[] {
  const belongs = (member: IConstruct): boolean => enclosing(kindOf(owner) ?? "", member) === owner;
  return owner.node.findAll().filter((member) => kindOf(member) === kind && belongs(member)) as Declared<unknown>[];
}
