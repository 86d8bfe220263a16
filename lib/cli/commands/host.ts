import { type Command, Option } from "commander";
import type { Run, RunOptions } from "../reconcile";
import { brainsOption, command, lazily, onAnyTarget, onHost } from "./options";

const RUNS: Record<Run, string> = {
  plan: "list what differs between a host and its declaration",
  apply: "make a host match a declaration, then verify it",
  verify: "try each allowed and each denied access as each account",
  destroy: "retire every brain and remove the accounts; their work is kept",
};

function addRun(program: Command, name: Run): void {
  const changes = name === "apply" || name === "destroy";
  const base = command(
    program,
    name,
    RUNS[name],
    "horizon.config.ts --host admin@aios.example.com",
    ...(changes ? [] : ["--inventory inventory.yaml --json"]),
  );
  const run = (name === "verify" ? onAnyTarget : onHost)(base)
    .argument(changes ? "<file>" : "[file]", `the declaration${changes ? "" : " (default: the one last applied)"}`)
    .option("--params <file>", "a JSON object of name to value")
    .option("--secrets <file>", "the same, for secrets")
    .addOption(brainsOption())
    .action(async (file: string | undefined, options: RunOptions) =>
      (await import("../reconcile.js")).reconcile(name, file, options),
    );
  run.addOption(
    changes
      ? new Option("--take-over", "replace the install or stack that owns the host")
      : new Option("--inventory <file>", "every host of a fleet, in place of --host").conflicts([
          ...["host", "local", "docker", "namespace"],
        ]),
  );
  if (name === "apply") run.option("--new-host-key <file>", "a private key to replace the boot data's host key");
}

export function addHostCommands(program: Command): void {
  for (const name of Object.keys(RUNS)) addRun(program, name as Run);

  const adopt = "print the declaration of an install that Horizon AIOS made";
  onHost(command(program, "adopt", adopt, "--host admin@aios.example.com > horizon.config.ts"))
    .option("--root <path>", "the install's root", "/opt/aios")
    .option("--scan <path...>", "folders outside the root that hold granted ones")
    .action(lazily(async () => (await import("../adopt.js")).adopt));

  const move = (name: string, description: string, host: string): Command =>
    onAnyTarget(command(program, name, description, `code_review work.tar.gz --host admin@${host}`)).argument(
      "<brain>",
      "the brain's name",
    );
  move("export", "save a brain's work, live or archived, to a file", "old.example.com")
    .argument("<archive>", "the .tar.gz to write")
    .option("--root <path>", "the install's root; needed once it is destroyed")
    .action(lazily(async () => (await import("../transfer.js")).exportWork));
  move("import", "unpack an export into a brain's workspace", "new.example.com")
    .argument("<archive>", "the .tar.gz that export wrote")
    .action(lazily(async () => (await import("../transfer.js")).importWork));
}
