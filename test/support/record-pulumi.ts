import { readFileSync, writeFileSync } from "node:fs";
import { writeDeclareModule } from "./declare-module";
import { exec, must, PROJECT } from "./shell";

/*
 * The plugins of @pulumi/docker and @pulumi/kubernetes are not in the lab. A program runs under Pulumi's mocks, and
 * `realise`, which stands in for the provider, hands each resource's inputs to the real daemon or cluster as it comes.
 */
export async function runWithMocks(folder: string, program: string, env: object, stack = "test") {
  writeDeclareModule(folder);
  writeFileSync(
    `${folder}/program-${stack}.cjs`,
    `const pulumi = require("${PROJECT}/node_modules/@pulumi/pulumi");
    const { realise } = require("${PROJECT}/test/support/realise.cjs");
    const seen = [];
    process.on("exit", () => require("fs").writeFileSync("seen-${stack}.json", JSON.stringify(seen)));
    pulumi.runtime.setMocks({ newResource: (resource) => (seen.push(resource), realise(resource)) }, "project", "${stack}");
    const transformations = [({ type, name, opts }) => void seen.push({ type, name, retained: opts.retainOnDelete === true })];
    const { declare } = require("./declare.cjs");
    const horizon = require("${PROJECT}/dist/providers/pulumi");
    ${program}`,
  );
  await must(exec([process.execPath, `program-${stack}.cjs`], { cwd: folder, env }));
  const seen = JSON.parse(readFileSync(`${folder}/seen-${stack}.json`, "utf8"));
  return {
    resources: seen.filter(({ inputs }) => inputs),
    retained: seen.filter(({ retained }) => retained).map(({ name }) => name),
  };
}
