import { remembering } from "../../core/collections";
import { LOCAL_TEAM_FILE, plainLine, STANDARD_FLAGS } from "./language";
import { printLoop, printName, printSaill, printText } from "./print-saill";
import { loopStart, roleNodes, type StepNode, buildTree } from "./structure";
import type { Team, TeamAnnotation, TeamLoop, Teams, TeamStep } from "./team";

const LEGEND = `# Agent teams

To run a team, start one agent per role, in order, on the first runnable model of its \`#group\` (see the file \`$HORIZON_MODELS\`). Give it the task, its charter and the results so far. Use the subagent kit:TEAM-ROLE where one exists. The user's directions come first. A \`${LOCAL_TEAM_FILE}\` in the working folder or above adds teams and replaces these by name; the nearest wins.

- Loop: run again from the named step, with feedback, until an exit holds. Never pass the cap; there, unless told otherwise, stop and report.
- If fail: do this when the step fails or its loop reaches the cap.
- \`-context-\`, \`-context:name-\`: take the value from the request.
- A \`saill\` block overrules the list above it. \`Name[ … ]\` runs as one step.`;

/** Renders teams in Horizon AIOS's format, for the model to read on demand. `flags` maps custom flags to meanings. */
export function renderTeamFile(teams: Teams, flags: Readonly<Record<string, string>>): string {
  const sections = Object.entries(teams).map(([name, team]) => sectionOf(team)(name));
  return `${[LEGEND, flagTable({ ...STANDARD_FLAGS, ...flags }), "## Teams", ...sections].join("\n\n")}\n`;
}

/** Most brains have the same teams. */
const sectionOf = remembering((team: Team) => remembering((name: string) => renderTeam(name, team)), new WeakMap());

const cell = remembering((text: string) => plainLine(text).replace(/[\\|<]/g, "\\$&"));

function flagTable(flags: Readonly<Record<string, string>>): string {
  const rows = Object.entries(flags).map(([flag, meaning]) => `| ${cell(flag)} | inline | ${cell(meaning)} |`);
  return ["| Flag | Form | Meaning |", "|---|---|---|", ...rows].join("\n");
}

function renderTeam(name: string, { summary, flags, roles }: Team): string {
  const parts = [
    summary === undefined ? `### ${name}` : `### ${name}\n${printText(summary)}`,
    listedRoles(roles).map(renderRole).join("\n"),
  ];
  // Horizon AIOS's resolver cannot read boxes. It reads the flat list, and the `saill` block keeps the structure.
  if (roles.some((step) => step.roles)) parts.push(`\`\`\`saill\n${printSaill(roles)}\n\`\`\``);
  if (flags) parts.push(flagTable(flags));
  return parts.join("\n\n");
}

function renderRole({ name, group, flags, charter, annotations }: ListedRole, index: number): string {
  const head = `${index + 1}. ${printName(name)} (${[`\`#${group}\``, ...flags].join(", ")})`;
  const notes = annotations.map((note) => `**${note.name}:** ${note.text}`);
  return [charter === undefined ? head : `${head} — ${printText(charter)}`, ...notes].join("\n   ");
}

/** A role as Horizon AIOS sees it: outside any box, with its loop and failure handler written as annotations. */
export interface ListedRole {
  readonly name: string;
  readonly group: string;
  readonly flags: readonly string[];
  readonly charter?: string;
  readonly annotations: readonly TeamAnnotation[];
  readonly loop?: TeamLoop;
}

export function listedRoles(steps: readonly TeamStep[]): ListedRole[] {
  return roleNodes(buildTree(steps)).map((node) => {
    const { name = "", group = "", flags = [], charter } = node.step;
    // A box's loop and handler take effect after its last role.
    const ending: TeamStep[] = [];
    for (let at: StepNode | undefined = node; at; at = at === at.row.at(-1) ? at.parent : undefined) {
      const { loop } = at.step;
      const restart = loopStart(at)?.step.name;
      ending.push({ ...at.step, loop: loop && { ...loop, to: restart ?? loop.to } });
    }
    const loop = ending.find((step) => step.loop)?.loop;
    return { name, group, flags, charter, annotations: ending.flatMap(annotationsOf), loop };
  });
}

function annotationsOf({ loop, onFail, annotations = [] }: TeamStep): TeamAnnotation[] {
  const notes: TeamAnnotation[] = [];
  if (loop) {
    const { on, exits } = printLoop(loop, true);
    notes.push({ name: "Loop", text: `${on && `${on}, `}return to ${JSON.stringify(loop.to)}; repeat ${exits}` });
  }
  if (onFail !== undefined) notes.push({ name: "If fail", text: printText(onFail) });
  return [...notes, ...annotations.map(({ name, text }) => ({ name, text: printText(text) }))];
}
