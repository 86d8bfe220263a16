import { join } from "shlex";
import type { Harness } from "./harness";

/** It finds AGENTS.md in its working folder, and the rest in `$HORIZON_KIT`. */
export function custom(command: readonly string[]): Harness {
  return {
    name: "custom",
    program: command[0] ?? "",
    jobOptions: [],
    readsWorkspace: true,
    ignores: ["permissions", "hooks", "statusLine"],
    files: () => [],
    headless: () => join([...command]),
  };
}
