import { BASE_IMAGE, LabDocker } from "../support/lab-docker";
import { must, PROJECT } from "../support/shell";

export async function images() {
  const lab = await new LabDocker().start();
  try {
    const file = `${PROJECT}/stacks/docker/horizon.config.ts`;
    await must(lab.cli("synth", file, "--target", "docker", "--base-image", BASE_IMAGE, "--out", "context"));
    await lab.sh("for stage in admin brain; do docker build -q --target $stage -t $stage context; done");
    const sizes = await lab.sh(`docker image inspect -f '{{index .RepoTags 0}} {{.Size}}' ${BASE_IMAGE} admin brain`);
    console.log(`Image sizes in bytes:\n${sizes}\n`);
  } finally {
    await lab.stop();
  }
}
