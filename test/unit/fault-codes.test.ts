import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { type Fault, loadInstall, loadInventory } from "../../lib";
import { missingValues } from "../../lib/features/values/values";
import { modelOf } from "../support/declare";
import { useScratch } from "../support/scratch";
import { cli, exec, PROJECT } from "../support/shell";

const { save } = useScratch();
const codes = (faults: readonly Fault[]) => faults.map(({ code }) => code);

function thrownCodes(work: () => unknown) {
  try {
    work();
  } catch (error) {
    return codes(error.faults);
  }
  return [];
}

const alpha = (props) => ({ brains: { alpha: props } });
const job = (props) => alpha({ automation: "scheduled", jobs: { work: props } });
const crowd = Array.from({ length: 241 }, (_, i) => [`brain_${i}`, { grants: { api: "read" } }]);

describe("in the library", () => {
  test.each([
    ["invalid", "a relative root", { root: "aios" }],
    ["required", "no role", alpha({ role: undefined })],
    ["required", "a job with no prompt or command", job({})],
    ["required", "a rename with no uid", alpha({ renamedFrom: "beta" })],
    ["unknown-prop", "a misspelt prop", alpha({ rol: "Works." })],
    ["limit", "too long a text", alpha({ role: "x".repeat(100_001) })],
    ["limit", "instructions past the budget", alpha({ contextBudget: 1 })],
    ["limit", "too many brains on a path", { brains: Object.fromEntries(crowd) }],
    ["limit", "a team nested too deep", { teams: { deep: { saill: "[".repeat(20) } } }],
    ["conflict", "a human listed twice", { humans: ["ops", "ops"] }],
    ["conflict", "a job with a prompt and a command", job({ prompt: "Go.", command: ["true"] })],
    ["invariant", "a policy with no gate", { policies: { care: { statement: "Take care." } } }],
    ["invariant", "a weakened posture", { posture: { rules: [{ name: "brains-logs-deny", disabled: true }] } }],
    ["file", "missing instructions", { instructions: { file: "no-such-file.md" } }],
  ])("%s: %s", (code, _, spec) => expect(thrownCodes(() => modelOf(spec))).toEqual([code]));

  test.each([
    ["file", "broken syntax", "id: [aios"],
    ["conflict", "a repeated key", "id: aios\nid: other"],
    ["limit", "deep nesting", `id: ${"[".repeat(100)}`],
    ["newer-format", "a later version", "version: 2\nid: aios"],
  ])("%s: YAML with %s", (code, _, text) => {
    expect(thrownCodes(() => loadInstall(save("bad.yaml", text)))).toEqual([code]);
  });

  test("required: an inventory with no hosts", () => {
    expect(thrownCodes(() => loadInventory(save("empty.yaml", "hosts: {}")))).toEqual(["required"]);
  });

  test("missing-value: a secret with no value", () => {
    expect(codes(missingValues(modelOf(alpha({ secrets: { KEY: "key" } })), {}))).toEqual(["missing-value"]);
  });
});

test("the troubleshooting page has every code, and no other", () => {
  const read = (file: string) => readFileSync(`${PROJECT}/${file}`, "utf8");
  const declared = /type FaultCode =([^;]*)/.exec(read("lib/core/faults.ts"))[1].match(/(?<=")[a-z-]+(?=")/g);
  expect(
    read("docs/troubleshooting.md")
      .match(/(?<=^\| `)[a-z-]+(?=` +\|)/gm)
      .sort(),
  ).toEqual(declared.sort());
});

test("unsupported: HorizonHost under Bun names the variant that works there", async () => {
  const program = `Object.defineProperty(process.versions, "bun", { value: "1.3.0" });
    new (require("${PROJECT}/dist/providers/pulumi").HorizonHost)("host", {})`;
  expect((await exec([process.execPath, "-e", program])).err).toMatch(/under Bun.*horizon-iac\/pulumi\/command/);
});

describe("with --json", () => {
  const good = save("good.yaml", "id: aios\nbrains: { alpha: { role: Works., egress: [] } }");
  const out = `--out=${good}.out`;
  const run = async (args: string[], env = {}) => JSON.parse((await cli([...args, "--json"], { env })).out);

  test.each([
    ["usage", "an option of another target", ["synth", good, "--target=host", out, "--namespace=aios"]],
    ["not-found", "an undeclared brain", ["explain", good, "--brain=beta"]],
    ["file", "a missing declaration", ["check", `${good}.missing.yaml`]],
    ["newer-format", "a later model file", ["check", save("model.json", '{ "horizonModel": 2 }')]],
    ["unsupported", "egress in a shared container", ["synth", good, "--target=docker", "--layout=shared", out]],
  ])("%s: %s", async (code, _, args) => expect(codes((await run(args)).faults)).toEqual([code]));

  test("every warning has a code", async () => {
    const brain = { role: "Works.", untrustedInput: true, secrets: { KEY: "key" }, harness: "codex" };
    const statusLine = { command: ["true"], reason: "A test." };
    const file = save("risky.json", JSON.stringify({ id: "aios", ...alpha({ ...brain, statusLine }) }));
    const { warnings } = await run(["check", file, "--inventory", save("hosts.csv", "host,remarks\na.invalid,new\n")]);
    expect(codes(warnings).sort()).toEqual(["invariant", "unknown-prop", "unsupported"]);
  });

  test("risk: a write grant on a repository", async () => {
    const grants = { api: { access: "write", reason: "A test." } };
    const spec = { id: "aios", projects: { api: { owner: "root" } }, ...alpha({ role: "Works.", grants }) };
    expect(codes((await run(["check", save("repo.json", JSON.stringify(spec))])).warnings)).toEqual(["risk"]);
  });

  const INSTALL = 'import { Brain, HorizonInstall } from "horizon-iac";\nconst aios = new HorizonInstall("aios");\n';
  test.each([
    ["while it loads", "null.name;"],
    ["in a getter", 'new Brain(aios, "alpha", { get role() { return null.name; } });'],
    ["in a promise", "void Promise.resolve().then(() => null.name);"],
  ])("failed, and not bug: a TypeError in the user's declaration, %s", async (_, code) => {
    const { out } = await cli(["check", save("throws.ts", `${INSTALL}${code}\nexport default aios;\n`), "--json"]);
    expect(codes(JSON.parse(out.trim().split("\n").at(-1)).faults)).toEqual(["failed"]);
  });

  test("bug: a TypeError in our own code", async () => {
    const preload = save("break.cjs", "delete Array.prototype.flatMap;");
    const { faults } = await run(["explain", good, "--path=api"], { NODE_OPTIONS: `--require ${preload}` });
    expect(faults).toMatchObject([{ code: "bug", problem: expect.stringMatching(/has a bug \(TypeError/) }]);
  });
});
