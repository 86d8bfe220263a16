import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { loadInstall } from "../../lib";
import { compile } from "../../lib/constructs/compile";
import { hostScript } from "../../lib/targets/host/host-script";
import { parseConnection } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import type { LabHost } from "../support/lab-host";

export const HUMANS = ["ops_one", "ops_two"];

/** Writes a declaration of this many brains, with a project each. Returns its path and its host script. */
export function declareBrains(folder: string, count: number, props = {}) {
  const brains = Array.from({ length: count }, (_, index) => [
    `brain_${index}`,
    { role: "Works.", grants: { [`project-${index}`]: { access: "write", reason: "Works on it." } }, ...props },
  ]);
  const file = `${folder}/brains-${count}.json`;
  writeFileSync(file, JSON.stringify({ version: 1, id: "aios", humans: HUMANS, brains: Object.fromEntries(brains) }));
  return { file, script: hostScript(compile(loadInstall(file))) };
}

/** Runs a command of the script over a new SSH connection, as an engine does. The proof must pass. */
export async function overSsh(host: LabHost, script: string, command: string, sshOptions = {}) {
  const connection = parseConnection("Benchmark", { ...host.connection, sshOptions });
  const report = await callHost({ construct: "Benchmark", connection, script, args: [command] });
  assert.deepEqual([report.faults, report.proof?.violations], [[], 0]);
  return report;
}
