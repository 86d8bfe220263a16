import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { R, STATE } from "../support/lab-host";
import { useHost } from "../support/use-host";
import { PulumiProject } from "../support/pulumi-project";
import { exec, must } from "../support/shell";
import { CAST, expectTables } from "../support/tables";

/* The plugin of @pulumi/command is not in the lab. Its inputs are recorded under Pulumi's mocks and replayed over SSH. */

const host = useHost();
const project = new PulumiProject();
beforeAll(() => host.addHumans(...CAST.humans, CAST.outsider));
afterAll(() => project.remove());

async function record(name: string, { connection = host.connection, stdout = "" } = {}) {
  project.program(`
    const pulumi = require("@pulumi/pulumi");
    const seen = { resources: [] };
    process.on("exit", () => require("fs").writeFileSync("seen.json", JSON.stringify(seen)));
    pulumi.runtime.setMocks({
      newResource: ({ type, inputs }) => (seen.resources.push({ type, inputs }), { id: "id", state: { stdout: ${JSON.stringify(stdout)} } }),
    }, "test", "prod");
    const { Brain, HorizonInstall } = require("horizon-iac");
    const { HorizonHost } = require("horizon-iac/pulumi/command");
    const install = new HorizonInstall("aios", { humans: ${JSON.stringify(CAST.humans)} });
    for (const name of ["alpha", "beta"]) new Brain(install, name, { role: "Is here." });
    new HorizonHost("${name}", { install, ...${JSON.stringify(connection ? { connection } : {})} }).brains.apply((brains) => (seen.brains = brains));`);
  await must(exec([process.execPath, "index.js"], { cwd: project.folder }));
  const { resources, brains } = JSON.parse(await must(exec(["cat", `${project.folder}/seen.json`])));
  return { component: resources[0], ...resources[1], brains };
}

/** As the provider does: one SSH session, the command as its command, and `stdin` as its input. */
function replay(inputs, phase: "create" | "update" | "delete") {
  const { host: address, port, user, privateKey, hostKey } = inputs.connection.value;
  writeFileSync(`${project.folder}/key`, privateKey, { mode: 0o600 });
  writeFileSync(`${project.folder}/known_hosts`, `[${address}]:${port} ${hostKey}\n`);
  const ssh = [
    "ssh",
    "-F",
    "none",
    "-i",
    "key",
    "-o",
    "UserKnownHostsFile=known_hosts",
    "-o",
    "BatchMode=yes",
    "-p",
    `${port}`,
  ];
  return must(exec([...ssh, `${user}@${address}`, inputs[phase]], { cwd: project.folder, input: inputs.stdin.value }));
}

test("the recorded inputs pass the table test, survive a rename, and destroy", async () => {
  const first = await record("prod");
  expect(first.type).toBe("command:remote:Command");
  expect(first.component.type).toBe("horizon-iac:command:HorizonHost");
  expect(first.component.inputs).toHaveProperty(["brain:alpha"]);
  const stdout = await replay(first.inputs, "create");
  await expectTables(host, CAST);
  expect((await record("prod", { stdout })).brains.alpha.workspace).toBe(`${R}/brains/alpha`);
  expect(JSON.parse(await replay(first.inputs, "update")).changes).toEqual([]);

  const renamed = await record("renamed");
  await replay(renamed.inputs, "create");
  await replay(first.inputs, "delete");
  expect(await host.as("alpha", "echo work >file; cat file")).toBe("work");

  await replay(renamed.inputs, "delete");
  expect(await host.sh(`getent passwd alpha || cat ${STATE}/archive/alpha/file`)).toBe("work");
});

test("with no connection it is a local command", async () => {
  const { type, inputs } = await record("prod", { connection: null });
  expect(type).toBe("command:local:Command");
  await must(host.exec(["sh", "-c", inputs.create], inputs.stdin.value));
  expect(await host.as("beta", "whoami")).toBe("beta");
});
