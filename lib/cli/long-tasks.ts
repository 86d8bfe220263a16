import type { Command } from "commander";
import { forward } from "./operator-commands";
import { anyTargetCommand, type TargetOptions } from "./target";

const COMMANDS = {
  watch: "follow a long task until it ends",
  approve: "let a long task go on past its gate",
  cancel: "end a long task for good; its files stay",
};

export function addLongTaskCommands(program: Command): void {
  for (const [name, description] of Object.entries(COMMANDS)) {
    anyTargetCommand(program, name, description, "code_review migrate --host aios.example.com")
      .arguments("<brain> <task>")
      .action((brain: string, task: string, options: TargetOptions) => forward(options, [name], [brain, task]));
  }
}
