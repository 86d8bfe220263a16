import { type Fault, isHorizonError, label, quoted } from "../model/faults";
import { parse } from "../model/parse";
import type { Team } from "../model/team";
import { plainLine, sameName, STANDARD_FLAGS } from "../model/team-language";
import { customFlags, teamName, teamProps } from "../model/team-schema";
import { type StepFault, unknownFlags } from "./checks";
import { parseSaill } from "./parse-saill";
import { readSection, readTeamFlags, teamSections } from "./read-team-file";
import { settle, settleText } from "./settle";

/** What a team may refer to. */
export interface TeamScope {
  /** Model groups, in lower case and without `#`. */
  readonly groups: ReadonlySet<string>;
  /** Custom flags: name to meaning. */
  readonly flags: Readonly<Record<string, string>>;
  /** A file's text. It may throw. */
  readonly read: (path: string) => string;
}

/** Adds every fault of the team to `faults`; the result is undefined when there was one. */
export function compileTeam(name: string, props: unknown, scope: TeamScope, faults: Fault[]): Team | undefined {
  const construct = label("AgentTeam", name);
  const named = parse(teamName, name, construct, faults, "name");
  const given = parse(teamProps, props, construct, faults);
  if (!given || named === undefined) return undefined;

  const { saill, file, roles, summary, flags } = given;
  let written: Team | undefined;
  if (saill !== undefined) written = fromSaill(construct, saill, scope, faults);
  else if (file !== undefined) written = fromFile(name, file, scope, faults);
  else written = roles && { roles };
  if (!written) return undefined;

  const found: StepFault[] = [];
  const whole = { summary: summary ?? written.summary, flags: { ...written.flags, ...flags }, roles: written.roles };
  const team = settle(whole, scope.groups, found);
  faults.push(...found.map((fault) => ({ construct, ...fault })));
  return team;
}

function fromSaill(construct: string, saill: string, { groups }: TeamScope, faults: Fault[]): Team | undefined {
  const { team, faults: found } = settleText(parseSaill(saill), groups);
  for (const { line, column, problem, fix } of found)
    faults.push({ construct, field: "saill", problem: `line ${line}, column ${column}: ${problem}`, fix });
  return team;
}

function fromFile(name: string, file: string, scope: TeamScope, faults: Fault[]): Team | undefined {
  const construct = label("AgentTeam", name);
  const stop = (problem: string, fix: string): undefined => {
    faults.push({ construct, field: "file", problem: `${quoted(file)} ${problem}`, fix });
  };
  let text: string;
  try {
    text = scope.read(file);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (isHorizonError(error)) for (const { problem, fix } of error.faults) stop(problem, fix);
    else if (code === undefined) throw error;
    else stop(`cannot be read (${code})`, "check the path and its permissions");
    return undefined;
  }

  // As upstream does, take the last of two teams with one name.
  const sections = teamSections(text).reverse();
  const wanted = plainLine(name);
  const section = sections.find((one) => one.name === wanted) ?? sections.find((one) => sameName(one.name, wanted));
  if (!section) {
    const names = sections.reverse().map((one) => quoted(one.name));
    const fix = names.length > 0 ? `name one of ${names.slice(0, 20).join(", ")}` : `put its roles under "### ${name}"`;
    return stop("has no team of this name", fix);
  }
  const team = readSection(section, file, scope.groups, faults, construct);
  if (!team) return undefined;

  // The file stays behind, so the team takes along the meanings of the flags that only the file defines.
  const lacking = new Set(unknownFlags(team, scope.flags).map(({ flag }) => flag));
  const inherited = Object.entries(readTeamFlags(text)).filter(([flag]) => lacking.has(flag));
  const flags = parse(customFlags, Object.fromEntries(inherited), construct, faults, "file");
  return flags && { ...team, flags: { ...flags, ...team.flags } };
}

/** A flag that nothing defines only warns: the model may still understand it. */
export function teamWarnings(name: string, team: Team, flags: Readonly<Record<string, string>>): Fault[] {
  return unknownFlags(team, flags).map(({ flag, field }) => ({
    construct: label("AgentTeam", name),
    field,
    problem: `${quoted(flag)} is not a known flag`,
    fix: `use one of ${Object.keys(STANDARD_FLAGS).join(", ")}, or give its meaning in the team's flags`,
  }));
}
