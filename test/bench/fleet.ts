import { LabFleet } from "../support/lab-fleet";
import { must } from "../support/shell";
import { Samples, TRIES } from "./samples";

/** `stacks/fleet` with its three brains on each host, through the real Pulumi engine. */
export async function fleet() {
  const lab = await new LabFleet().boot(10);
  const samples = new Samples();
  try {
    for (let round = 0; round < TRIES; round++) {
      for (const [column, count] of Object.entries({ "One host, s": 1, "Ten hosts, s": 10 })) {
        await lab.stack(`round-${round}-${count}`);
        lab.list(Array.from({ length: count }, () => ({ labels: ["review", "docs"] })));
        await samples.time("`pulumi up`, fresh hosts", column, () => lab.project.up());
        await samples.time("`pulumi up`, nothing to do", column, () => lab.project.up("--expect-no-changes"));
        await samples.time("`pulumi refresh`", column, () => lab.project.run("refresh", "--yes", "--skip-preview"));
        await samples.time("`verify --inventory`", column, () => must(lab.survey("verify")));
        await Promise.all(lab.hosts.slice(0, count).map((host) => host.reset()));
      }
    }
  } finally {
    await lab.stop();
  }
  samples.print("3 brains a host");
}
