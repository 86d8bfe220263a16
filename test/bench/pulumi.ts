import type { LabHost } from "../support/lab-host";
import { PulumiProject } from "../support/pulumi-project";
import { declareBrains, HUMANS } from "./brains";
import { Samples, TRIES } from "./samples";

const [TRIVIAL, OURS, TIME] = ["One trivial dynamic resource", "`HorizonHost`, 20 brains", "Nothing to do, s"];

/** `pulumi up` with nothing to do, beside the least that a program can ask of the engine and a provider. */
export async function pulumi(host: LabHost) {
  await host.addHumans(...HUMANS);
  const programs = {
    [TRIVIAL]: `const { dynamic } = require("@pulumi/pulumi");
      new (class extends dynamic.Resource {})({ create: async () => ({ id: "one" }) }, "trivial", {});`,
    [OURS]: `const { HorizonHost } = require("horizon-iac/pulumi");
      const install = require("horizon-iac").loadInstall(${JSON.stringify(declareBrains(host.state, 20).file)});
      new HorizonHost("bench", { install, connection: ${JSON.stringify(host.connection)} });`,
  };
  const projects = Object.entries(programs).map(([row, source]) => ({ row, source, project: new PulumiProject() }));
  const samples = new Samples();
  try {
    for (const { source, project } of projects) {
      project.program(source);
      await project.run("stack", "init", "bench");
      await project.up();
    }
    for (let round = 0; round < TRIES; round++) {
      for (const { row, project } of projects) {
        await samples.time(row, TIME, () => project.up("--expect-no-changes"));
        await samples.time(row, "With `--refresh`, s", () => project.up("--expect-no-changes", "--refresh"));
      }
    }
  } finally {
    for (const { project } of projects) project.remove();
  }
  samples.print("`pulumi up`");
  samples.printRatio([OURS, TIME], [TRIVIAL, TIME]);
}
