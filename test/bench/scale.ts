import type { LabHost } from "../support/lab-host";
import { declareBrains, HUMANS, overSsh } from "./brains";
import { Samples, TRIES } from "./samples";

const RUNS = { "Apply, fresh host": "apply", "Apply, nothing to do": "apply", "`verify`": "verify" };
const MEMORY = "Peak memory, MB";
const column = (count: number) => `${count.toLocaleString("en")} brains, s`;

/** 200 and 1,000 brains against 20, over SSH. */
export async function scale(host: LabHost) {
  await host.addHumans(...HUMANS);
  const samples = new Samples();
  for (let round = 0; round < TRIES; round++) {
    for (const count of [20, 200, 1000]) {
      // GNU time takes the place of the shell, and reports the largest process below it.
      const { script } = declareBrains(host.state, count);
      const measured = script.replace("exec node ", "exec /usr/bin/time -f %M -o /run/peak node ");
      await host.reset();
      for (const [row, command] of Object.entries(RUNS)) {
        await samples.time(row, column(count), () => overSsh(host, measured, command));
        if (count === 1000) samples.add(row, MEMORY, Number(await host.sh("cat /run/peak")) / 1024);
      }
      // A thousand would take minutes, and show nothing new.
      if (count === 1000) continue;
      const strict = declareBrains(host.state, count, { confinement: "strict" }).script;
      await overSsh(host, strict, "apply");
      await samples.time("`verify`, strict confinement", column(count), () => overSsh(host, strict, "verify"));
    }
  }
  samples.print("Over SSH");
  for (const count of [200, 1000]) samples.printRatio(["`verify`", column(count)], ["`verify`", column(20)]);
}
