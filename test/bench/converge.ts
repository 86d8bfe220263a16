import assert from "node:assert";
import { hostScript } from "../../lib/targets/host/synth";
import { parseConnection } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import { exchange } from "../../lib/transport/ssh";
import { modelOf } from "../support/declare";
import type { LabHost } from "../support/lab-host";
import { Samples, TRIES } from "./samples";

/** 20 brains with a grant each, and two humans, over SSH and with the closing proof. */
export async function converge(host: LabHost) {
  await host.addHumans("ops_one", "ops_two");
  const brains = Object.fromEntries(
    Array.from({ length: 20 }, (_, i) => [`brain_${i}`, { grants: { [`project-${i}`]: "write" } }]),
  );
  const script = hostScript(modelOf({ humans: ["ops_one", "ops_two"], brains }));
  const samples = new Samples();
  const exchanges = { "Default key exchange, s": {}, "curve25519, s": { KexAlgorithms: "curve25519-sha256" } };

  for (let round = 0; round < TRIES; round++) {
    for (const [column, sshOptions] of Object.entries(exchanges)) {
      const connection = parseConnection("Benchmark", { ...host.connection, sshOptions });
      const bare = (...argv: string[]) => exchange("Benchmark", connection, { argv, input: "" });
      const apply = () => callHost({ construct: "Benchmark", connection, script, args: ["apply"] });
      await host.reset();
      assert.equal((await samples.time("Apply, fresh host", column, apply)).status, 0);
      assert.deepEqual((await samples.time("Apply, nothing to do", column, apply)).changes, []);
      await samples.time("Floor: `ssh node -e 0`", column, () => bare("node", "-e", "0"));
      await samples.time("Floor: `ssh true`", column, () => bare("true"));
    }
  }
  samples.print("20 brains");
}
