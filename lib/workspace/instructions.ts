import type { BrainModel, Model } from "../model/model";
import type { INSTRUCTION_FILES } from "../posture/layout";
import { BASE_RULES } from "./base-layer";

/**
 * The files that tell a brain who it is. The install's rules are copied in, because a headless harness
 * follows no import that leaves its working directory.
 */
export function instructionFiles(model: Model, brain: BrainModel): Record<(typeof INSTRUCTION_FILES)[number], string> {
  const rules = sections(BASE_RULES, model.instructions && `## Install rules\n\n${model.instructions}`);
  const grants = brain.grants.map(({ link, access, reason }) => `- \`${link}\` (${access}): ${reason}`);
  const core = sections(
    `# ${brain.name}\n\n## Role\n\n${brain.role}`,
    "## Access\n\nThis folder is your workspace, and yours to use." +
      (grants.length > 0 ? ` These links in it lead to your projects:\n\n${grants.join("\n")}` : ""),
  );
  // Codex follows no imports, and prefers the override file.
  const flat = sections(rules, core);
  return {
    "CLAUDE.md": "@brain_invariants.md\n@brain_core.md\n",
    "brain_invariants.md": rules,
    "brain_core.md": core,
    "AGENTS.md": flat,
    "AGENTS.override.md": flat,
    "agents.md": "Read AGENTS.md.\n",
    "CLAUDE.local.md": "",
    ".claude/CLAUDE.md": "",
  };
}

function sections(...texts: string[]): string {
  return texts
    .filter((text) => text !== "")
    .map((text) => (text.endsWith("\n") ? text : `${text}\n`))
    .join("\n");
}
