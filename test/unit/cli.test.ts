import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { split } from "shlex";
import { afterAll, expect, test, vi } from "vitest";
import { createProgram } from "../../lib/cli/commands/program";
import { formatFault } from "../../lib/core/faults";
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
const inStacks = (pattern: RegExp) => filesIn("stacks", /^[^.]+$/).flatMap((stack) => filesIn(stack, pattern));

// Several stacks start from the same declaration.
const declarations = new Map(
  [...filesIn("examples", /\.(ts|yaml)$/), ...inStacks(/^horizon\./)].map((file) => [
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

test("the examples type-check against the built package", async () => {
  await must(exec(["cp", "-r", `${PROJECT}/examples`, cwd]));
  const tsc = [`${PROJECT}/node_modules/.bin/tsc`, "--noEmit", "--strict", "--skipLibCheck", "--module", "node16"];
  expect(await must(exec([...tsc, ...filesIn("examples", /\.ts$/)], { cwd }))).toBe("");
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
  ["a missing package", 'import "no-such-package";', /'no-such-package'( at \S*bad\.ts\S*)?\. Fix: install/],
  ["an exit", "process.exit(0);", /ended before it exported/],
  ["a rejection left behind", `Promise.reject(new Error("late"));${ESM}`, /failed \(late\)/],
])("a declaration with %s exits 1 with no stack trace", async (_, source, message) => {
  const { status, err } = await check("bad.ts", source);
  expect({ status, lines: err.trim().split("\n") }).toEqual({ status: 1, lines: [expect.stringMatching(message)] });
});

const YAML = "id: aios\nbrains: { alpha: { role: Works. } }";
writeFileSync(`${cwd}/good.yaml`, YAML);

test.each([
  ["chek", /unknown command 'chek'.*check/],
  ["check", /missing required argument 'file'/],
  ["check .", /is a folder/],
  ["verify --port 22x", /whole number from 1 to 65535/],
  ["verify --ssh-option Port", /NAME=VALUE/],
  ["import alpha .", /is a folder/],
  ["synth good.yaml --target host --out good.yaml", /"good.yaml", path: is not a folder/],
])("`%s` is one fault, as JSON", async (line, message) => {
  const { status, out, err } = await cli([...line.split(" "), "--json"], { cwd });
  const result = JSON.parse(out);
  expect({ status, err, result }).toMatchObject({ status: 1, err: "", result: { version: 1, status: 1 } });
  expect(result.faults.map(formatFault)).toEqual([expect.stringMatching(message)]);
});

test("what a declaration prints stays out of the result", async () => {
  const { out, err } = await check("chatty.ts", `console.log("chat");${ESM}`, "--json");
  expect({ err, result: JSON.parse(out) }).toMatchObject({ err: "chat\n", result: { status: 0, brains: 1 } });
});

const MAIN = `${process.execPath} ${PROJECT}/dist/lib/cli/main.js`;

test("a closed pipe is no error and keeps the status, but a full disk is one", async () => {
  const closed = `exec 3> >(:); wait $!; ${MAIN} diff /dev/null good.yaml >&3`;
  expect(await exec(["bash", "-c", closed], { cwd })).toEqual({ status: 2, out: "", err: "" });
  expect(await exec(["bash", "-c", `${MAIN} --help >/dev/full`])).toMatchObject({
    status: 1,
    err: expect.stringMatching(/^Error: .*ENOSPC.*\n$/),
  });
});

test("only a terminal gets colour, and not with NO_COLOR", async () => {
  const onTerminal = (env) => exec(["script", "-qec", `${MAIN} chek`, "/dev/null"], { env: { TERM: "xterm", ...env } });
  expect((await onTerminal({ NO_COLOR: "" })).out).toContain("\x1b[31mError\x1b[39m: Command");
  expect((await onTerminal({ NO_COLOR: "1" })).out).toMatch(/^Error: Command/);
  expect((await cli(["chek"], { env: { CI: "true", FORCE_COLOR: "1", NO_COLOR: "" } })).err).toMatch(/^Error: Command/);
});

test("a big synth shows progress on standard error", async () => {
  const brains = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`brain_${i}`, { role: "Works." }]));
  writeFileSync(`${cwd}/big.json`, JSON.stringify({ id: "aios", brains }));
  const { out, err } = await cli(["synth", "big.json", "--target", "host", "--out", "big"], { cwd });
  expect(err).toMatch(/^Compiling big.json for host\.\.\.\n/);
  expect(out).toMatch(/^(big\/\S+\n)+$/);
});

test.each(createProgram().commands.map((command) => command.name()))(
  "%s has --json, and examples that parse",
  (name) => {
    const fresh = () => {
      const program = createProgram();
      return [program, program.commands.find((one) => one.name() === name)];
    };
    let help = "";
    fresh()[1]
      .configureOutput({ writeOut: (text) => (help += text) })
      .outputHelp();
    expect(help).toContain("--json");
    const examples = help
      .split(/^Examples?:\n/m)[1]
      .trim()
      .split("\n");
    for (const example of examples) {
      const [program, command] = fresh();
      const action = vi.fn();
      command.action(action);
      program.parse(split(example.replace(/ > .*/, "")).slice(1), { from: "user" });
      expect(action).toHaveBeenCalledOnce();
    }
    expect(readFileSync(`${PROJECT}/docs/cli.md`, "utf8")).toMatch(new RegExp(`^\\| .*\`${name}[ \`]`, "m"));
  },
);

test.each([
  ["--help", ["zod", "yaml", "jiti"]],
  ["status", ["yaml", "jiti"]],
  ["check good.yaml", ["jiti", "js-yaml"]],
])("`%s` loads none of %j", async (line, unwanted) => {
  const folder = mkdtempSync(`${cwd}/coverage-`);
  await cli(line.split(" "), { cwd, env: { NODE_V8_COVERAGE: folder } });
  const { result } = JSON.parse(readFileSync(`${folder}/${readdirSync(folder)[0]}`, "utf8"));
  // In the bundle, the function that loads a module has its path as a name.
  const loaded = result
    .flatMap(({ url, functions }) => [
      url,
      ...functions.flatMap((one) => (one.ranges[0].count ? one.functionName : [])),
    ])
    .join(" ");
  expect(["commander", ...unwanted].filter((name) => loaded.includes(`node_modules/${name}/`))).toEqual(["commander"]);
});

test("a command for a host never defaults to this machine", async () => {
  expect(await cli(["verify"])).toMatchObject({ status: 1, err: expect.stringMatching(/either --host or --local/) });
});

test("the package loads through require and import, and loads no engine", async () => {
  const script = `const viaRequire = require("horizon-iac");
    import("horizon-iac").then(({ Brain }) => console.log(Brain === viaRequire.Brain, Object.keys(require.cache).some((path) => path.includes("@pulumi"))));`;
  expect(await must(exec([process.execPath, "-e", script], { cwd }))).toBe("true false");
});
