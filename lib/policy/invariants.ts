import { own } from "../model/collections";
import { type Fault, isHorizonError, label, quoted } from "../model/faults";
import { type BrainModel, handedSecretNames, type Model } from "../model/model";
import { projectsOf } from "../model/scopes";
import { mergePosture } from "../posture/overrides";
import { breachesOf } from "./gates";
import { GRAPH_INVARIANTS, servicesOf } from "./graph-invariants";
import type { Invariant, Violation } from "./invariant";
import { hasOpenEgress } from "./reach";
import { policiesOn } from "./tiers";
import { isVerdict, toolsUnder } from "./verdicts";

function* brokenGates(model: Model): Iterable<Violation> {
  if (Object.values(model.policies).every(({ gate }) => gate === undefined)) return;
  const { rules } = mergePosture(model);
  for (const brain of model.brains) {
    for (const { id, gate } of policiesOn(model, brain)) {
      for (const breach of gate ? breachesOf(model, brain, gate, rules) : [])
        yield { construct: label("Policy", id), problem: `${label("Brain", brain.name)} ${breach}` };
    }
  }
}

function ungatedTools(model: Model): string[] {
  const gated = new Set(
    Object.values(model.policies).flatMap(({ gate }) => (isVerdict(gate) ? toolsUnder(model, gate) : [])),
  );
  return Object.entries(model.graph.tools).flatMap(([id, { targetClass }]) =>
    targetClass === "normal" || gated.has(id) ? [] : `the tool ${quoted(id)} is ${targetClass}, and under no verdict`,
  );
}

/** Text that a stranger can write, and that the brain is meant to read. */
function untrustedInputOf(model: Model, brain: BrainModel): string | undefined {
  if (brain.untrustedInput !== undefined) return brain.untrustedInput ? "as declared" : undefined;
  const service = [...servicesOf(model, brain), ...(brain.persona?.services ?? [])].find(
    (id) => own(model.graph.services, id)?.domain !== "local",
  );
  const server = Object.keys(brain.mcpServers).find((name) => brain.mcpServers[name]?.url !== undefined);
  const clone = projectsOf(model, brain).find(({ git }) => git !== undefined && !/^(\/|file:)/.test(git));
  const source = service ?? server ?? clone?.id;
  return source && `from ${quoted(source)}`;
}

function* exposedBrains(model: Model): Iterable<Violation> {
  for (const brain of model.brains.filter(hasOpenEgress)) {
    const hasPrivate = brain.grants.length + handedSecretNames(brain).length + Object.keys(brain.knowledge).length > 0;
    const input = hasPrivate && untrustedInputOf(model, brain);
    if (input)
      yield {
        construct: label("Brain", brain.name),
        problem: `has private data, untrusted input (${input}) and open egress together`,
      };
  }
}

export const INVARIANTS: readonly Invariant[] = [
  ...GRAPH_INVARIANTS,
  {
    id: "gate-or-debt",
    reason: "A prompt alone enforces nothing",
    fix: "give it a gate, or an upgradePath that says how it will get one",
    check: ({ policies }) =>
      Object.entries(policies).flatMap(([id, { gate, upgradePath }]) =>
        (gate ?? upgradePath)
          ? []
          : { construct: label("Policy", id), problem: "has neither a gate nor an upgradePath" },
      ),
  },
  {
    id: "gates-hold",
    reason: "A gate is checked, not trusted",
    fix: "take that away from the brain, or change the gate",
    check: brokenGates,
  },
  {
    id: "sensitive-tools-gated",
    reason: "Such a tool can do lasting harm",
    fix: 'add a Policy with the gate { verdict: "deny" } or "confirm"',
    check: ungatedTools,
  },
];

/** These only warn. */
export const CAUTIONS: readonly Invariant[] = [
  {
    id: "no-exfiltration-path",
    reason: "One injected instruction can then send the data to anyone",
    fix: "set egress, or untrustedInput: false if you trust all that it reads",
    check: exposedBrains,
  },
];

export function violationsOf(model: Model, invariants: readonly Invariant[]): Fault[] {
  const install = label("HorizonInstall", model.id);
  return invariants.flatMap(({ id, reason, fix, check }): Fault[] => {
    const field = `invariant ${id}`;
    try {
      return [...check(model)].map((found) => {
        const { construct, problem } = typeof found === "string" ? { construct: install, problem: found } : found;
        return { construct, field, problem: `${problem}. ${reason.replace(/\.$/, "")}`, fix: fix.replace(/\.$/, "") };
      });
    } catch (error) {
      if (isHorizonError(error) || [...INVARIANTS, ...CAUTIONS].some((ours) => ours.check === check)) throw error;
      return [
        {
          construct: install,
          field,
          problem: `its check failed (${String(error)})`,
          fix: "have it return a list of violations",
        },
      ];
    }
  });
}
