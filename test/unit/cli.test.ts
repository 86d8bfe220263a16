import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { consumerFolder } from "../support/pulumi-project";
import { cli, exec, must, PROJECT } from "../support/shell";

const cwd = consumerFolder();
afterAll(() => rmSync(cwd, { recursive: true }));
const DECLARATION = `const aios = new HorizonInstall("aios");\nnew Brain(aios, "alpha", { role: \`Two\nlines.\` });\n`;
const ESM = `import { Brain, HorizonInstall } from "horizon-iac";\n${DECLARATION}export default aios;\n`;

function check(name: string, source: string, ...args: string[]) {
  writeFileSync(`${cwd}/${name}`, source);
  return cli(["check", name, ...args], { cwd });
}

const filesIn = (folder: string, pattern: RegExp) =>
  readdirSync(`${PROJECT}/${folder}`)
    .filter((name) => pattern.test(name))
    .map((name) => `${folder}/${name}`);
const inStacks = (pattern: RegExp) => filesIn("stacks", /./).flatMap((stack) => filesIn(stack, pattern));

// Several stacks start from the same declaration.
const declarations = new Map(
  [...filesIn("examples", /./), ...inStacks(/^horizon\./)].map((file) => [
    readFileSync(`${PROJECT}/${file}`, "utf8"),
    file,
  ]),
);
test.each([...declarations.values()])("%s checks and compiles to valid shell", async (file) => {
  expect(JSON.parse(await must(cli(["check", file, "--json"]))).faults).toEqual([]);
  await must(cli(["synth", file, "--target", "host", "--brains", "*", "--out", `${cwd}/out`]));
  for (const name of ["commands.txt", "horizon_aios_provision.sh"])
    await must(exec(["sh", "-n", `${cwd}/out/${name}`]));
  expect(readFileSync(`${cwd}/out/commands.txt`, "utf8")).toMatch(/^setfacl [^]*^gpasswd /m);
});

test("the examples and the stacks type-check against the built package", async () => {
  await must(exec(["cp", "-r", `${PROJECT}/examples`, `${PROJECT}/stacks`, cwd]));
  // One run for all, as the SDKs' types take long to load.
  const tsc = [`${PROJECT}/node_modules/.bin/tsc`, "--noEmit"];
  const files = inStacks(/^(index|main)\.ts$/);
  writeFileSync(`${cwd}/tsconfig.json`, JSON.stringify({ extends: "./stacks/host/tsconfig.json", files }));
  expect(await must(exec(tsc, { cwd }))).toBe("");
  const examples = filesIn("examples", /\.ts$/);
  expect(await must(exec([...tsc, "--strict", "--skipLibCheck", "--module", "node16", ...examples], { cwd }))).toBe("");
}, 180_000);

test("TypeScript, ES modules and CommonJS, with a BOM and CRLF, give the same script", async () => {
  const sources = {
    "plain.ts": ESM,
    "windows.ts": `\uFEFF${ESM.replaceAll("\n", "\r\n")}\r\n`,
    "module.mjs": ESM,
    "common.cjs": `const { Brain, HorizonInstall } = require("horizon-iac");\n${DECLARATION}module.exports = aios;`,
  };
  const scripts = new Set();
  for (const [name, source] of Object.entries(sources)) {
    await must(check(name, source));
    await must(cli(["synth", name, "--target", "host", "--out", "out"], { cwd }));
    scripts.add(readFileSync(`${cwd}/out/horizon_aios_provision.sh`, "utf8"));
  }
  expect(scripts.size).toBe(1);
});

test.each([
  ["a fault", ESM.replace("alpha", "sudo"), /Brain "sudo", name: .* Fix/],
  ["no export", ESM.replace("export default aios", ""), /export default install/],
  ["a syntax error", "const = ;", /could not be run: .*bad\.ts:1/],
  ["a thrown error", "\nmissing();", /missing is not defined at .*bad\.ts:2/],
])("%s exits 1 with no stack trace", async (_, source, message) => {
  const { status, err } = await check("bad.ts", source);
  expect({ status, lines: err.trim().split("\n") }).toEqual({ status: 1, lines: [expect.stringMatching(message)] });
  expect(JSON.parse((await check("bad.ts", source, "--json")).out).faults).toHaveLength(1);
});

test("a command for a host never defaults to this machine", async () => {
  expect(await cli(["verify"])).toMatchObject({ status: 1, err: expect.stringMatching(/either --host or --local/) });
});

test("the package loads through require and import, and loads no engine", async () => {
  const script = `const viaRequire = require("horizon-iac");
    import("horizon-iac").then(({ Brain }) => console.log(Brain === viaRequire.Brain, Object.keys(require.cache).some((path) => path.includes("@pulumi"))));`;
  expect(await must(exec([process.execPath, "-e", script], { cwd }))).toBe("true false");
});
