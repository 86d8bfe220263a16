// Builds dist with Node alone, because npm runs this through cmd.exe on Windows.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { env, execPath, exit } from "node:process";

const CLI = "dist/lib/cli/main.js";
const node = (args, stdout = "inherit") => execFileSync(execPath, args, { stdio: ["ignore", stdout, "inherit"] });

// In a checkout, the first `npx horizon-iac` would build once more, and show nothing meanwhile.
if (env.npm_command === "exec" && existsSync(CLI)) exit();

rmSync("dist", { recursive: true, force: true });
node(["node_modules/typescript/bin/tsc"]);
await import("./prune.mjs");
await import("./esbuild.config.mjs");
await import("./cli.config.mjs");
mkdirSync("dist/schema");
for (const kind of ["declaration", "inventory"])
  writeFileSync(`dist/schema/${kind}.json`, node([CLI, "schema", kind], "pipe"));
chmodSync(CLI, 0o755);
