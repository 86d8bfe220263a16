import { writeFileSync } from "node:fs";
import { BASE_IMAGE, LabDocker } from "../support/lab-docker";
import { must, PROJECT } from "../support/shell";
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

const SYNTHS = {
  "Docker, shared": "--target docker",
  "Docker, per-brain": "--target docker --layout per-brain",
  Kubernetes: "--target kubernetes --image brain --admin-image admin",
};

export async function containers() {
  const lab = await new LabDocker().start();
  try {
    const samples = new Samples();
    for (let attempt = 0; attempt < TRIES; attempt++) {
      for (const count of [100, 1000]) {
        writeFileSync(`${lab.folder}/many.ts`, declaration(count));
        await samples.time("`check`", `${count} brains, s`, () => must(lab.cli("check", "many.ts")));
        for (const [name, flags] of Object.entries(SYNTHS)) {
          await lab.sh("rm -rf out");
          await samples.time(name, `${count} brains, s`, () =>
            must(lab.cli("synth", "many.ts", "--brains", "*", "--out", "out", ...flags.split(" "))),
          );
        }
      }
    }
    samples.print("`synth`");

    await must(
      lab.cli(
        "synth",
        `${PROJECT}/stacks/docker/horizon.config.ts`,
        "--target",
        "docker",
        "--base-image",
        BASE_IMAGE,
        "--out",
        "context",
      ),
    );
    await lab.sh("for stage in admin brain; do docker build -q --target $stage -t $stage context; done");
    const sizes = await lab.sh(`docker image inspect -f '{{index .RepoTags 0}} {{.Size}}' ${BASE_IMAGE} admin brain`);
    console.log(`Image sizes in bytes:\n${sizes}\n`);
  } finally {
    await lab.stop();
  }
}
