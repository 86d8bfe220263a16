import { LOCAL_TEAM_FILE, oneLine, STANDARD_FLAGS } from "./language";
import { printLoop, printName, printSaill, printText } from "./print-saill";
import { restartOf, rolesOf, type StepNode, treeOf } from "./structure";
import type { Team, Teams } from "./team";

const LEGEND = `# Agent teams

To run a team, start one agent per role, in order, on the first runnable model of its \`#group\` (see the file \`$HORIZON_MODELS\`). Give it the task, its charter and the results so far. Use the subagent TEAM-ROLE where one exists. The user's directions come first. A \`${LOCAL_TEAM_FILE}\` in the working folder or above adds teams and replaces these by name; the nearest wins.

- Loop: run again from the named step, with feedback, until an exit holds. Never pass the cap; there, unless told otherwise, stop and report.
- If fail: do this when the step fails or its loop reaches the cap.
- \`-context-\`, \`-context:name-\`: take the value from the request.
- A \`saill\` block overrules the list above it. \`Name[ … ]\` runs as one step.`;

/** The teams in upstream's format, for the model to read on demand. `flags` are the custom ones: name to meaning. */
export function renderTeamFile(teams: Teams, flags: Readonly<Record<string, string>>): string {
  const sections = Object.entries(teams).map(([name, team]) => renderTeam(name, team));
  return `${[LEGEND, flagTable({ ...STANDARD_FLAGS, ...flags }), "## Teams", ...sections].join("\n\n")}\n`;
}

function flagTable(flags: Readonly<Record<string, string>>): string {
  const cell = (text: string): string => oneLine(text).replace(/[\\|<]/g, "\\$&");
  const rows = Object.entries(flags).map(([flag, meaning]) => `| ${cell(flag)} | inline | ${cell(meaning)} |`);
  return ["| Flag | Form | Meaning |", "|---|---|---|", ...rows].join("\n");
}

function renderTeam(name: string, { summary, flags, roles }: Team): string {
  const parts = [
    summary === undefined ? `### ${name}` : `### ${name}\n${printText(summary)}`,
    rolesOf(treeOf(roles)).map(renderRole).join("\n"),
  ];
  // Upstream's resolver reads no boxes: it gets the roles flat, and the block keeps their structure.
  if (roles.some((step) => step.roles)) parts.push(`\`\`\`saill\n${printSaill(roles)}\n\`\`\``);
  if (flags) parts.push(flagTable(flags));
  return parts.join("\n\n");
}

function renderRole(node: StepNode, index: number): string {
  const { name = "", group = "", flags = [], charter } = node.step;
  const head = `${index + 1}. ${printName(name)} (${[`\`#${group}\``, ...flags].join(", ")})`;
  const lines = [charter === undefined ? head : `${head} — ${printText(charter)}`];
  // A box's loop and handler take effect after its last role.
  for (let at: StepNode | undefined = node; at; at = at === at.row.at(-1) ? at.parent : undefined)
    lines.push(...annotationsOf(at));
  return lines.join("\n   ");
}

function annotationsOf(node: StepNode): string[] {
  const { loop, onFail, annotations = [] } = node.step;
  const lines: string[] = [];
  if (loop) {
    const { on, exits } = printLoop(loop, true);
    const target = JSON.stringify(restartOf(node)?.step.name ?? loop.to);
    lines.push(`**Loop:** ${on && `${on}, `}return to ${target}; repeat ${exits}`);
  }
  if (onFail !== undefined) lines.push(`**If fail:** ${printText(onFail)}`);
  return [...lines, ...annotations.map(({ name, text }) => `**${name}:** ${printText(text)}`)];
}
