import { own, unique } from "../model/collections";
import type { BrainModel, Model } from "../model/model";
import type { Gate } from "../model/policy-schema";
import { policiesOn } from "./tiers";

export type VerdictGate = Extract<Gate, { verdict: unknown }>;

export const isVerdict = (gate: Gate | undefined): gate is VerdictGate => typeof gate === "object" && "verdict" in gate;

/** The tools that meet all that the gate names. */
export function toolsUnder({ graph }: Model, { tools, targetClass, domain }: VerdictGate): string[] {
  return Object.entries(graph.tools)
    .filter(
      ([id, tool]) =>
        (tools?.includes(id) ?? true) &&
        (targetClass ?? tool.targetClass) === tool.targetClass &&
        (domain ?? tool.domain) === tool.domain,
    )
    .map(([id]) => id);
}

function rulesFor({ graphBinding }: Model, tool: string): readonly string[] {
  const binding = own(graphBinding.tools, tool);
  if (!binding) return [];
  if ("rules" in binding) return binding.rules;
  if ("command" in binding) return [`Bash(${binding.command.join(" ").replace(/[\\()]/g, "\\$&")}:*)`];
  return [`mcp__${binding.mcpServer}${binding.tool === undefined ? "" : `__${binding.tool}`}`];
}

/** Claude Code's permission rules for one verdict. */
export function permissionRules(model: Model, brain: BrainModel, verdict: VerdictGate["verdict"]): string[] {
  const gates = policiesOn(model, brain)
    .map(({ gate }) => gate)
    .filter(isVerdict);
  return unique(
    gates
      .filter((gate) => gate.verdict === verdict)
      .flatMap((gate) => toolsUnder(model, gate).flatMap((tool) => rulesFor(model, tool))),
  );
}
