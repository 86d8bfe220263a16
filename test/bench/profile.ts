import { readFileSync } from "node:fs";
import type { LabHost } from "../support/lab-host";
import { declareBrains, HUMANS, overSsh } from "./brains";
import { Samples, TRIES } from "./samples";

const OUTSIDE = "SSH, the shell and Node's own start";

/** The first pattern that a sample's stack matches gives its row. */
const PARTS = {
  "The proof": / (runProof|prove) /,
  "`useradd` and the other account tools": / perform runPlanned accountTool /,
  "Reloading systemd, and starting units": / perform runPlanned systemctl /,
  "Waiting for the monitor": / finish .* runPlanned /,
  "Files, ACLs and the ledger": / (carryOut|writeLedger) /,
  "Observing the host": / (observeState|observeFacts|readLedger|lockHost) /,
  "The desired state and the plan": / assess /,
  "Loading Node's modules and ours; the rest": /./,
};

function* timesOf({ nodes, samples, timeDeltas }) {
  const stacks = new Map([[nodes[0].id, " "]]);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const [id, stack] of stacks) {
    // The bundler numbers names that clash.
    for (const child of byId.get(id).children ?? [])
      stacks.set(child, `${stack}${byId.get(child).callFrame.functionName.replace(/\d+$/, "")} `);
  }
  for (const [part, pattern] of Object.entries(PARTS)) {
    const own = new Set([...stacks].filter(([, stack]) => pattern.test(stack)).map(([id]) => id));
    for (const id of own) stacks.delete(id);
    yield [part, samples.reduce((sum, id, at) => sum + (own.has(id) ? (timeDeltas[at + 1] ?? 0) : 0), 0) / 1e6];
  }
}

/** Where the time of an apply of 20 brains goes, from V8's sampling profiler. */
export async function profile(host: LabHost) {
  await host.addHumans(...HUMANS);
  const { script } = declareBrains(host.state, 20);
  const profiled = script.replace("exec node ", "exec node --cpu-prof --cpu-prof-dir=/run --cpu-prof-name=profile ");
  const samples = new Samples();
  for (let round = 0; round < TRIES; round++) {
    await host.reset();
    for (const column of ["Fresh host, s", "Nothing to do, s"]) {
      const started = performance.now();
      await overSsh(host, profiled, "apply");
      let rest = (performance.now() - started) / 1000;
      for (const [part, seconds] of timesOf(JSON.parse(readFileSync(host.path("/run/profile"), "utf8")))) {
        samples.add(part, column, seconds);
        rest -= seconds;
      }
      samples.add(OUTSIDE, column, rest);
    }
  }
  samples.print("Part");
}
