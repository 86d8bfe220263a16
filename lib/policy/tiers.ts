import type { BrainModel, Model } from "../model/model";
import type { Gate } from "../model/policy-schema";

export interface PolicyStanding {
  readonly id: string;
  readonly statement: string;
  readonly tier: "prompt" | "mechanism" | "absent";
  readonly enforcedBy?: string;
  /** With one, the policy is debt. */
  readonly upgradePath?: string;
  readonly brains: readonly string[];
}

export type PolicyModel = Model["policies"][string] & { readonly id: string };

export function policiesOn({ policies }: Model, { name }: Pick<BrainModel, "name">): PolicyModel[] {
  return Object.entries(policies).flatMap(([id, policy]) =>
    (policy.brains?.includes(name) ?? true) ? [{ id, ...policy }] : [],
  );
}

function standingOf(gate: Gate | undefined): Pick<PolicyStanding, "tier" | "enforcedBy"> {
  if (gate === undefined) return { tier: "prompt" };
  if (typeof gate === "string") return { tier: "absent", enforcedBy: gate.replaceAll("-", " ") };
  if ("cannotReach" in gate) return { tier: "absent", enforcedBy: `no access to ${gate.cannotReach.join(", ")}` };
  if ("verdict" in gate) return { tier: "mechanism", enforcedBy: `the harness's ${gate.verdict} rules` };
  return { tier: "mechanism", enforcedBy: `egress within ${gate.reachesOnly.join(", ") || "nothing"}` };
}

export function policiesOf({ policies, brains }: Model): PolicyStanding[] {
  const all = brains.map(({ name }) => name);
  return Object.entries(policies).map(([id, { statement, gate, upgradePath, brains = all }]) => ({
    id,
    statement,
    ...standingOf(gate),
    upgradePath,
    brains,
  }));
}
