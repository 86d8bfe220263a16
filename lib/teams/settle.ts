import { unique, withoutUndefined } from "../model/collections";
import type { Fault, Flaw } from "../model/faults";
import { parse } from "../model/parse";
import type { Team, TeamStep } from "../model/team";
import { DEFAULT_EXITS, TEAM_LIMITS } from "../model/team-language";
import { teamProps } from "../model/team-schema";
import { checkSteps, type StepFault } from "./checks";
import type { ParsedSaill, Position } from "./parse-saill";
import { printSaill } from "./print-saill";
import { loopTargets, type StepNode, treeOf } from "./structure";

/** Checks a team that has passed the schema, and gives it the one form in which it is stored. */
export function settle(team: Team, groups: ReadonlySet<string> | undefined, faults: StepFault[]): Team | undefined {
  const found = checkSteps(team.roles, groups);
  const { saillLength } = TEAM_LIMITS;
  if (found.length === 0 && printSaill(team.roles).length > saillLength)
    found.push({ field: "roles", problem: `is longer than ${saillLength} characters as SAILL`, fix: "split the team" });
  faults.push(...found);
  if (found.length > 0) return undefined;
  const flags = Object.keys(team.flags ?? {}).length > 0 ? team.flags : undefined;
  return withoutUndefined({ summary: team.summary, flags, roles: treeOf(team.roles).map(settleStep) });
}

function settleStep(node: StepNode): TeamStep {
  const { name, group, flags, charter, loop, onFail, annotations, roles } = node.step;
  return withoutUndefined({
    name,
    group,
    flags: flags?.length ? unique(flags) : undefined,
    charter,
    loop:
      loop &&
      withoutUndefined({
        to: loopTargets(node, loop.to)[0]?.step.name ?? loop.to,
        until: loop.until?.length ? loop.until : DEFAULT_EXITS,
        cap: loop.cap,
        on: loop.on,
        atCap: loop.atCap,
      }),
    onFail,
    annotations: annotations?.length ? annotations : undefined,
    roles: roles && node.members.map(settleStep),
  });
}

export type TextFault = Position & Flaw;

/** As `settle`, for a team that was read from text: it passes the same schema, and its faults have positions. */
export function settleText(
  parsed: ParsedSaill,
  groups: ReadonlySet<string> | undefined,
): { team?: Team; faults: TextFault[] } {
  if ("error" in parsed) return { faults: [parsed.error] };
  const malformed: Fault[] = [];
  const { summary, flags, roles } = parse(teamProps, parsed.team, "", malformed) ?? {};
  // A fault of the schema leaves its subject to the field, which a reader of text never sees.
  const faults: StepFault[] = malformed.map(({ field, problem, fix }) => ({
    field,
    problem: problem.startsWith("is ") ? `${/(\w+)(\[\d+\])?$/.exec(field)?.[1] ?? "this"} ${problem}` : problem,
    fix,
  }));
  const team = roles && settle({ summary, flags, roles }, groups, faults);
  return { team, faults: faults.map(({ field, problem, fix }) => ({ ...parsed.locate(field), problem, fix })) };
}
