import { unique } from "../model/collections";
import { type Fault, quoted } from "../model/faults";
import type { Team, TeamStep } from "../model/team";
import { isContext, sameName, STANDARD_FLAGS, TEAM_LIMITS } from "../model/team-language";
import { TOO_MANY } from "../model/team-schema";
import { allOf, earlierSiblings, hasFlag, loopTargets, type StepNode, treeOf } from "./structure";

export type StepFault = Pick<Fault, "field" | "problem" | "fix">;

/** What well-formed steps can still get wrong. Without `groups`, any model group is taken. */
export function checkSteps(steps: readonly TeamStep[], groups?: ReadonlySet<string>): StepFault[] {
  const nodes = allOf(treeOf(steps));
  if (nodes.length > TEAM_LIMITS.steps) return [{ field: "roles", ...TOO_MANY }];
  return nodes.flatMap((node) => [...checkKind(node, groups), ...checkWait(node), ...checkLoop(node, nodes)]);
}

function checkKind({ step: { name, group, roles }, field }: StepNode, groups?: ReadonlySet<string>): StepFault[] {
  const fault = (key: string, problem: string, fix: string): StepFault[] => [
    { field: `${field}.${key}`, problem, fix },
  ];
  if (roles) return group === undefined ? [] : fault("group", "a box has no model group", "give it to each role");
  if (name === undefined) return fault("name", "is required", "name the role, or give roles to make it a box");
  if (group !== undefined && (!groups || groups.has(group))) return [];
  const known = groups ? `use one of ${[...groups].map((one) => `#${one}`).join(", ")}` : "give one, such as #midcost";
  return group === undefined
    ? fault("group", `${quoted(name)} has no model group`, known)
    : fault("group", `${quoted(`#${group}`)} is not a known model group`, `${known}, or declare the group`);
}

function checkWait(node: StepNode): StepFault[] {
  const index = node.step.flags?.indexOf("wait") ?? -1;
  if (index < 0) return [];
  const before = [...node.members];
  for (let at: StepNode | undefined = node; at; at = at.parent) {
    before.push(...earlierSiblings(at));
    // What runs beside a parallel box is not before its members.
    if (at.parent && hasFlag(at.parent, "parallel")) break;
  }
  if (allOf(before).some((other) => hasFlag(other, "parallel"))) return [];
  return [
    {
      field: `${node.field}.flags[${index}]`,
      problem: '"wait" has nothing parallel before it',
      fix: 'mark the roles that it waits for "parallel", or remove it',
    },
  ];
}

function checkLoop(node: StepNode, nodes: readonly StepNode[]): StepFault[] {
  const to = node.step.loop?.to;
  if (to === undefined || isContext(to)) return [];
  const { length } = loopTargets(node, to);
  if (length === 1) return [];
  const fault = (problem: string, fix: string): StepFault[] => [
    { field: `${node.field}.loop.to`, problem: `the loop goes to ${quoted(to)}, ${problem}`, fix },
  ];
  if (length > 1) return fault(`which names ${length} steps`, "give them different names");
  const names = unique(nodes.slice(0, nodes.indexOf(node) + 1).flatMap(({ step }) => step.name ?? []));
  const fix = `name an earlier role or box${names.length > 0 ? `: ${names.slice(-10).map(quoted).join(", ")}` : ""}`;
  const later = nodes.some(({ step }) => sameName(step.name, to));
  return fault(later ? "which comes later" : "which is no role or box of the team", fix);
}

/** Each use of a flag that is neither standard, nor the team's own, nor among `flags`. */
export function unknownFlags(team: Team, flags: Readonly<Record<string, string>>): { flag: string; field: string }[] {
  const known = new Set(Object.keys({ ...STANDARD_FLAGS, ...flags, ...team.flags }).map((flag) => flag.toLowerCase()));
  return allOf(treeOf(team.roles))
    .flatMap(({ step, field }) => (step.flags ?? []).map((flag, i) => ({ flag, field: `${field}.flags[${i}]` })))
    .filter(({ flag }) => !known.has(flag));
}
