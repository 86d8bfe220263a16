import { statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type Fault, label, quoted, refuse } from "../model/faults";
import type { Model } from "../model/model";
import { table } from "../targets/host/render/report-text";
import { cascadeTeams, type TeamSources, declaredTeamsOf } from "../teams/cascade";
import { teamWarnings } from "../teams/compile";
import { sourcesOfFile, sourcesOfFolder } from "../files/team-files";
import { sameName } from "../model/team-language";
import { mermaidOf } from "../teams/mermaid";
import { printSaill } from "../teams/print-saill";
import { teamReport } from "../teams/report";
import { STARTER_TEAMS } from "../teams/starters";
import type { Teams } from "../model/team";
import { listedRoles, renderTeamFile } from "../teams/team-file";
import type { TEAM_FORMATS } from "./choices";
import { withDeclaration } from "./load";
import { print, printWarnings } from "./output";

const FORMATS = {
  list: (teams) => {
    const rows = Object.entries(teams).map(([name, { summary = "", roles }]) => [
      name,
      listedRoles(roles)
        .map((role) => `${role.name} #${role.group}`)
        .join(", "),
      summary,
    ]);
    return table([["TEAM", "ROLES", "SUMMARY"], ...rows]).join("\n");
  },
  markdown: renderTeamFile,
  saill: (teams) =>
    Object.entries(teams)
      .map(([name, { roles }]) => `# ${name}\n${printSaill(roles)}`)
      .join("\n\n"),
  mermaid: (teams) =>
    Object.entries(teams)
      .map(([name, team]) => mermaidOf(name, team))
      .join("\n"),
} satisfies Record<(typeof TEAM_FORMATS)[number], (teams: Teams, flags: TeamSources["flags"]) => string>;

interface TeamsOptions {
  readonly brain?: string;
  readonly team?: string;
  readonly root?: string;
  readonly format: keyof typeof FORMATS;
  readonly json?: boolean;
}

function stop(path: string, field: string, problem: string, fix: string): never {
  return refuse({ construct: label("Teams", path), field, problem, fix });
}

const oneOf = (names: readonly string[]): string => `name one of ${names.slice(0, 20).map(quoted).join(", ")}`;

function sourcesOfModel(file: string, model: Model, name: string | undefined): TeamSources {
  const brain = model.brains.find((one) => one.name === name);
  if (name !== undefined && !brain)
    stop(file, "--brain", `${quoted(name)} is not declared`, oneOf(model.brains.map((one) => one.name)));
  const path = resolve(file);
  return {
    path,
    root: dirname(path),
    sources: [
      { label: "shipped", path: "horizon-iac", rel: "horizon-iac", teams: STARTER_TEAMS },
      { label: "declared", path, rel: basename(path), teams: declaredTeamsOf(model, brain) },
    ],
    flags: model.teamFlags,
  };
}

async function sourcesOf(path: string, { brain, root }: TeamsOptions): Promise<TeamSources> {
  const isFolder = (one: string): boolean => statSync(one, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (root !== undefined && !(isFolder(path) && isFolder(root)))
    stop(path, "--root", "needs a folder here and as the path", "check both, or leave it out");
  if (!isFolder(path) && !/\.(md|markdown)$/i.test(path))
    return withDeclaration(path, (model) => sourcesOfModel(path, model, brain));
  if (brain !== undefined)
    stop(path, "--brain", "applies only to a declaration", "give the brain's folder as the path");
  return isFolder(path) ? sourcesOfFolder(path, root ?? (process.env.HORIZON_ROOT || undefined)) : sourcesOfFile(path);
}

function only(path: string, teams: Teams, wanted: string): Teams {
  const entries = Object.entries(teams);
  const entry = entries.find(([name]) => name === wanted) ?? entries.find(([name]) => sameName(name, wanted));
  return Object.fromEntries([entry ?? stop(path, "--team", `${quoted(wanted)} is no team`, oneOf(Object.keys(teams)))]);
}

export async function showTeams(path: string, options: TeamsOptions): Promise<void> {
  const found = await sourcesOf(path, options);
  const all = cascadeTeams(...found.sources.map(({ teams }) => teams));
  if (Object.keys(all).length === 0)
    stop(path, "path", "has no teams", 'put a "### Name" heading over numbered roles, in local.agent_teams.md');
  const teams = options.team === undefined ? all : only(path, all, options.team);
  if (options.json) return console.log(JSON.stringify(teamReport(found, teams)));

  const warnings: Fault[] = Object.entries(teams).flatMap(([name, team]) => teamWarnings(name, team, found.flags));
  printWarnings(warnings);
  const text = FORMATS[options.format](teams, found.flags).trimEnd();
  if (options.format === "list") print(text);
  else process.stdout.write(`${text}\n`);
}
