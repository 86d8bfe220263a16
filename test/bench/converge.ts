import assert from "node:assert";
import { parseConnection } from "../../lib/transport/connection";
import { exchange } from "../../lib/transport/ssh";
import type { LabHost } from "../support/lab-host";
import { cli, must } from "../support/shell";
import { playbookFor } from "./ansible";
import { declareBrains, HUMANS, overSsh } from "./brains";
import { Samples, TRIES } from "./samples";

const [FRESH, IDLE] = ["Fresh host, s", "Nothing to do, s"];
const [ANSIBLE, CALL, CLI] = ["`ansible-playbook`", "Our apply, as an engine calls it", "`horizon-iac apply`"];

const CLASSIC = "The same, with curve25519";

/** 20 brains over SSH, beside Ansible. */
export async function converge(host: LabHost) {
  await host.addHumans(...HUMANS);
  const { file, script } = declareBrains(host.state, 20);
  await overSsh(host, script, "apply");
  const playbook = await playbookFor(host, HUMANS);
  const peers = {
    [ANSIBLE]: playbook.run,
    [CALL]: async () => (await overSsh(host, script, "apply")).changes.length,
    [CLASSIC]: async () =>
      (await overSsh(host, script, "apply", { KexAlgorithms: "curve25519-sha256" })).changes.length,
    [CLI]: async () => JSON.parse(await must(cli(["apply", file, "--json", ...host.target]))).changes.length,
  };
  const bare = (...argv: string[]) =>
    exchange("Benchmark", parseConnection("Benchmark", host.connection), { argv, input: "" });

  const samples = new Samples();
  for (let round = 0; round < TRIES; round++) {
    for (const [row, apply] of Object.entries(peers)) {
      await host.reset();
      assert.notEqual(await samples.time(row, FRESH, apply), 0);
      assert.equal(await samples.time(row, IDLE, apply), 0);
      if (row === ANSIBLE) await playbook.madeTheSame();
    }
    await samples.time("Floor: `ssh node -e 0`", IDLE, () => bare("node", "-e", "0"));
    await samples.time("Floor: `ssh true`", IDLE, () => bare("true"));
  }
  samples.print("20 brains");
  for (const row of [CALL, CLASSIC, CLI]) {
    for (const column of [FRESH, IDLE]) samples.printRatio([ANSIBLE, column], [row, column]);
  }
}
