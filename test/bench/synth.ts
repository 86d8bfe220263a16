import { rmSync, writeFileSync } from "node:fs";
import { consumerFolder } from "../support/pulumi-project";
import { buildReleased } from "../support/released";
import { cli, exec, must } from "../support/shell";
import { Samples, TRIES } from "./samples";

const declaration = (count: number) => `import { Brain, BrainJob, BrainPod, HorizonInstall } from "horizon-iac";
const aios = new HorizonInstall("aios");
for (let index = 0; index < ${count}; index++) {
  const brain = new Brain(aios, "brain_" + index, { role: "Works.", automation: "scheduled", uid: 2_100_000_000 + index });
  brain.grantWrite("project-" + index, "Works on it.");
  new BrainJob(brain, "daily", { command: ["true"], schedule: "@daily", notify: "silent" });
  new BrainPod(brain, "pod");
}
export default aios;`;

const SYNTH = "synth many.ts --brains * --out out --target";
const [KUBERNETES, RELEASED] = ["`synth`, Kubernetes", "The same, in 0.1.0"];
const COMMANDS = {
  "`check`": "check many.ts",
  "`synth`, host": `${SYNTH} host`,
  "`synth`, Docker, shared": `${SYNTH} docker`,
  "`synth`, Docker, per brain": `${SYNTH} docker --layout per-brain`,
  [KUBERNETES]: `${SYNTH} kubernetes --image brain --admin-image admin`,
};

/** 1,000 brains against 100, and against the released version, as whole runs of the CLI. */
export async function synth() {
  const [cwd, released] = [consumerFolder(), await buildReleased()];
  const samples = new Samples();
  try {
    for (let round = 0; round < TRIES; round++) {
      for (const count of [100, 1000]) {
        const column = `${count} brains, s`;
        for (const folder of [cwd, released]) writeFileSync(`${folder}/many.ts`, declaration(count));
        for (const [row, command] of Object.entries(COMMANDS)) {
          rmSync(`${cwd}/out`, { recursive: true, force: true });
          await samples.time(row, column, () => must(cli(command.split(" "), { cwd })));
        }
        rmSync(`${released}/out`, { recursive: true, force: true });
        const argv = [process.execPath, "dist/lib/cli/main.js", ...COMMANDS[KUBERNETES].split(" ")];
        await samples.time(RELEASED, column, () => must(exec(argv, { cwd: released })));
      }
    }
  } finally {
    for (const folder of [cwd, released]) rmSync(folder, { recursive: true });
  }
  samples.print("Command");
  for (const row of Object.keys(COMMANDS)) samples.printRatio([row, "1000 brains, s"], [row, "100 brains, s"]);
  samples.printRatio([KUBERNETES, "1000 brains, s"], [RELEASED, "1000 brains, s"]);
}
