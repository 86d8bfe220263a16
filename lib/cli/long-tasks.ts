import type { Command } from "commander";
import { attachToHost } from "../transport/host-client";
import { connectionOf, hostCommand, TARGET, type TargetOptions } from "./target";

const COMMANDS = {
  watch: "follow a long task until it ends",
  approve: "let a long task go on past its gate",
  cancel: "end a long task for good; its files stay",
};

export function addLongTaskCommands(program: Command): void {
  for (const [name, description] of Object.entries(COMMANDS)) {
    hostCommand(program, name, description, "code_review migrate --host aios.example.com")
      .arguments("<brain> <task>")
      .action(async (brain: string, task: string, options: TargetOptions) => {
        const args = [name, ...(options.json ? ["--json"] : []), "--", brain, task];
        process.exitCode = await attachToHost(TARGET, connectionOf(options), args, false);
      });
  }
}
