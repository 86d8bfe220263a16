import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { consumerFolder } from "../support/pulumi-project";
import { exec, must, PROJECT } from "../support/shell";

const cwd = consumerFolder();
const out = `${cwd}/cdktf.out/stacks/aws`;
const terraform = (folder: string, command: string, ...args: string[]) =>
  exec(["terraform", command, "-no-color", ...args], { cwd: folder, env: { CHECKPOINT_DISABLE: "1" } });
let config;

beforeAll(async () => {
  cpSync(`${PROJECT}/stacks/aws-cdktf`, cwd, { recursive: true });
  await must(exec([`${PROJECT}/node_modules/.bin/jiti`, "main.ts"], { cwd }));
  config = JSON.parse(readFileSync(`${out}/cdk.tf.json`, "utf8"));
});
afterAll(() => rmSync(cwd, { recursive: true }));

test("stacks/aws-cdktf is valid for the real providers", async () => {
  await must(terraform(out, "init"));
  expect(JSON.parse((await terraform(out, "validate", "-json")).out)).toMatchObject({ valid: true, diagnostics: [] });
});

test("it keeps the work, limits SSH, and holds no key", () => {
  expect(config.resource).toMatchObject({
    aws_ebs_volume: { brains: { encrypted: true, final_snapshot: true } },
    aws_security_group_rule: { ssh: { from_port: 22, to_port: 22, cidr_blocks: "${var.ssh_from}" } },
    aws_instance: {
      vm: { metadata_options: { http_tokens: "required" }, lifecycle: { ignore_changes: ["ami", "user_data"] } },
    },
  });
  expect(Object.values(config.locals)).toContainEqual(expect.objectContaining({ retainOnDelete: true }));
  expect(JSON.stringify(config)).not.toContain("PRIVATE KEY");
});

test("it takes only IPv4 ranges for SSH", async () => {
  // The variable alone, so that no provider runs.
  const folder = `${cwd}/variable`;
  mkdirSync(folder);
  writeFileSync(`${folder}/main.tf.json`, JSON.stringify({ variable: { ssh_from: config.variable.ssh_from } }));
  const plan = (ranges: string[]) => terraform(folder, "plan", `-var=ssh_from=${JSON.stringify(ranges)}`);
  await must(plan(["203.0.113.7/32", "198.51.100.0/24"]));
  for (const ranges of [[], ["203.0.113.7"], ["203.0.113.7/24"], ["2001:db8::/32"]])
    expect((await plan(ranges)).err).toContain("needs IPv4 ranges");
});
