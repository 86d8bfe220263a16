import type { HarnessName } from "../../model/members";
import type { BrainModel } from "../../model/model";
import { claudeCode } from "./claude-code";
import { codex } from "./codex";
import { custom } from "./custom";
import type { Harness } from "./harness";
import { ollama } from "./ollama";
import { openhands } from "./openhands";

export const HARNESSES: Readonly<Record<HarnessName, Harness>> = {
  "claude-code": claudeCode,
  codex,
  ollama,
  openhands,
};

export function harnessOf({ harness }: Pick<BrainModel, "harness">): Harness {
  return typeof harness === "string" ? HARNESSES[harness] : custom(harness.command);
}

export function interactiveCommand(harness: BrainModel["harness"]): readonly string[] {
  return typeof harness === "string" ? [HARNESSES[harness].program] : harness.command;
}
