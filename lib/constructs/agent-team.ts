import type { Construct } from "constructs";
import { sourcesIn } from "../files/sources";
import { label, refuse } from "../model/faults";
import { teamSections } from "../teams/read-team-file";
import type { TeamStep } from "../model/team";
import { Declared, enclosing, inside } from "./declared";
import type { HorizonInstall } from "./horizon-install";

export type AgentTeamProps = {
  /** What the team is for, in one sentence. */
  readonly summary?: string;
  /** Flags of this team's own, with their meanings. */
  readonly flags?: Readonly<Record<string, string>>;
} & (
  | {
      /** Such as `Planner (#highcap, ask user) -> Implementer (#lowcost)`. */
      readonly saill: string;
    }
  | {
      /** Its steps in order, as typed fields. */
      readonly roles: readonly TeamStep[];
    }
  | {
      /** A team file of Horizon AIOS that holds a team of this name. */
      readonly file: string;
    }
);

/** Roles that a brain can send out by name. Its scope is the install, a `Project` or a `Brain`; the narrower wins. */
export class AgentTeam extends Declared<AgentTeamProps> {
  constructor(scope: Construct, id: string, props: AgentTeamProps) {
    super("AgentTeam", inside("HorizonInstall", scope, "AgentTeam", id), id, props);
  }

  /** Adds every team of a team file. */
  static allFrom(scope: Construct, file: string): AgentTeam[] {
    const install = enclosing("HorizonInstall", inside("HorizonInstall", scope, "AgentTeam", file)) as HorizonInstall;
    const names = new Set(teamSections(sourcesIn(install.folder).text(file)).map(({ name }) => name));
    if (names.size === 0)
      refuse({
        construct: label("AgentTeam", file),
        field: "file",
        problem: "holds no team",
        fix: "start each with ### NAME",
      });
    return [...names].map((name) => new AgentTeam(scope, name, { file }));
  }
}
