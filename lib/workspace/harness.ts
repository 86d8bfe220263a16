import type { BrainModel, JobModel } from "../model/model";

type Harness = BrainModel["harness"];
type Option = "model" | "maxTurns" | "maxBudgetUsd" | "allowedTools";

/** The job props that each harness can enforce. */
export const HARNESS_OPTIONS: Record<Extract<Harness, string> | "custom", readonly Option[]> = {
  "claude-code": ["model", "maxTurns", "maxBudgetUsd", "allowedTools"],
  codex: ["model"],
  ollama: ["model"],
  custom: [],
};

const DEFAULT_TURNS = 50;
const DEFAULT_BUDGET_USD = 5;
/** The account is the boundary, so a job may use the ordinary tools within it. */
const DEFAULT_TOOLS = ["Bash", "Edit", "Glob", "Grep", "Read", "Write"];

export function interactiveCommand(harness: Harness): readonly string[] {
  if (typeof harness !== "string") return harness.command;
  return [harness === "claude-code" ? "claude" : harness];
}

/** The command that runs a prompt unattended. The prompt goes to its standard input. */
export function headlessCommand(harness: Harness, job: JobModel): readonly string[] {
  const model = job.model === undefined ? [] : ["--model", job.model];
  switch (harness) {
    case "claude-code":
      return [
        ...["claude", "-p", "--output-format", "json", "--permission-mode", "dontAsk", ...model],
        ...[
          "--max-turns",
          `${job.maxTurns ?? DEFAULT_TURNS}`,
          "--max-budget-usd",
          `${job.maxBudgetUsd ?? DEFAULT_BUDGET_USD}`,
        ],
        `--allowedTools=${(job.allowedTools ?? DEFAULT_TOOLS).join(",")}`,
      ];
    case "codex":
      return ["codex", "exec", "--sandbox", "workspace-write", "--skip-git-repo-check", ...model, "-"];
    case "ollama":
      return ["ollama", "run", job.model ?? ""];
    default:
      return harness.command;
  }
}
