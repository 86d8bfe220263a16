import type { TeamStep } from "../model/team";
import { sameName } from "../model/team-language";

/** A step, and where it stands in its team. */
export interface StepNode {
  readonly step: TeamStep;
  /** Such as `roles[0].roles[2]`. */
  readonly field: string;
  readonly parent?: StepNode;
  /** Itself and its siblings, in order. */
  readonly row: readonly StepNode[];
  members: readonly StepNode[];
}

export function treeOf(steps: readonly TeamStep[], parent?: StepNode): StepNode[] {
  const row: StepNode[] = [];
  for (const [index, step] of steps.entries()) {
    const node: StepNode = {
      step,
      field: `${parent ? `${parent.field}.` : ""}roles[${index}]`,
      parent,
      row,
      members: [],
    };
    node.members = treeOf(step.roles ?? [], node);
    row.push(node);
  }
  return row;
}

/** The steps and all their members, in the order of the text. */
export function allOf(nodes: readonly StepNode[]): StepNode[] {
  return nodes.flatMap((node) => [node, ...allOf(node.members)]);
}

export function rolesOf(nodes: readonly StepNode[]): StepNode[] {
  return allOf(nodes).filter(({ step }) => !step.roles);
}

export function earlierSiblings(node: StepNode): StepNode[] {
  return node.row.slice(0, node.row.indexOf(node));
}

export function hasFlag({ step }: StepNode, flag: string): boolean {
  return step.flags?.includes(flag) ?? false;
}

/** The steps called `name` in the nearest scope that has one, of those that have started when `node` ends. */
export function loopTargets(node: StepNode, name: string): StepNode[] {
  const scopes = [node.members, allOf(node.members)];
  for (let at: StepNode | undefined = node; at; at = at.parent) {
    const earlier = earlierSiblings(at);
    scopes.push(earlier, [at], allOf(earlier));
  }
  for (const scope of scopes) {
    const named = scope.filter(({ step }) => sameName(step.name, name));
    if (named.length > 0) return named;
  }
  return [];
}

/** The role at which a step's loop starts again. A `-context-` target has none. */
export function restartOf(node: StepNode): StepNode | undefined {
  return node.step.loop && rolesOf(loopTargets(node, node.step.loop.to))[0];
}
