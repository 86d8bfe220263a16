import type { Model } from "../../model/model";
import { ancestorsOf, isWithin } from "../../model/paths";
import { layoutOf } from "../../posture/layout";
import { mergePosture } from "../../posture/overrides";
import { EXECUTE } from "../../posture/rights";
import { BRAINS, type Rule } from "../../posture/rules";
import { AccessTable } from "../host/desired/access-table";
import { entriesOfRule } from "../host/desired/entries";

const EVERY_BRAIN = "g:0";

export interface Standing {
  readonly rights: number;
  /** The rule that decides. */
  readonly about?: string;
}

const rulesByModel = new WeakMap<Model, readonly Rule[]>();

/** The rows of the posture table that are about all brains. Each brain's container is told them. */
export function rulesForBrains(model: Model): readonly Rule[] {
  const rules = rulesByModel.get(model) ?? mergePosture(model).rules.filter(({ principal }) => principal === BRAINS);
  rulesByModel.set(model, rules);
  return rules;
}

/** What those rules let a brain do at a path of the install. */
export function brainRights(root: string, rules: readonly Rule[]): (path: string) => Standing {
  const table = new AccessTable(
    rules.flatMap((rule) => entriesOfRule(rule, EVERY_BRAIN)),
    layoutOf(root).privileged,
  );
  const at = (path: string): Standing => table.on(path).get(EVERY_BRAIN) ?? { rights: 0 };
  return (path) => {
    const above = ancestorsOf(path).filter((folder) => isWithin(folder, root));
    const closed = above.map(at).find(({ rights }) => !(rights & EXECUTE));
    return closed ? { about: closed.about, rights: 0 } : at(path);
  };
}
