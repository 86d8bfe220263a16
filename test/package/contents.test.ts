import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import ts from "typescript";
import { afterAll, beforeAll, expect, test } from "vitest";
import { exec, must, PROJECT } from "../support/shell";
import { MANIFEST } from "./entry-points";
import { pack } from "./sources";

const folder = mkdtempSync(`${tmpdir()}/horizon-pack-`);
let tarball: string, files: string[];
beforeAll(async () => void ({ tarball, files } = await pack(folder)));
afterAll(() => rmSync(folder, { recursive: true }));

const BUNDLES = Object.values<string>(MANIFEST.imports).map((path) => path.slice(2));
const isModule = (file: string) => /^dist\/(lib|providers)\/.*\.(js|d\.ts)$/.test(file);

test("the package holds the modules, the bundles, the schemas and the stacks, and nothing else", async () => {
  const stacks = (await must(exec(["git", "ls-files", "stacks"]))).split("\n");
  expect(files.filter((file) => !isModule(file)).sort()).toEqual(
    [
      ...["README.md", "package.json", "dist/THIRD_PARTY_NOTICES.txt", ...BUNDLES],
      "dist/lib/cli/THIRD_PARTY_NOTICES.txt",
      ...["dist/schema/declaration.json", "dist/schema/inventory.json"],
      // npm packs no .gitignore.
      ...stacks.filter((file) => !file.endsWith("/.gitignore")),
    ].sort(),
  );
  for (const inner of ["lib/runtime/host/main.js", "providers/cdktf/step.js", "lib/cli/main.d.ts"])
    expect(files).not.toContain(`dist/${inner}`);
});

test("each dependency is used, and nothing is imported that a user would lack", () => {
  const importsOf = (some: string[]) =>
    new Set(
      some
        .flatMap((file) => ts.preProcessFile(readFileSync(`${PROJECT}/${file}`, "utf8"), true, true).importedFiles)
        .filter(({ fileName }) => !/^[.#]/.test(fileName) && !isBuiltin(fileName))
        .map(({ fileName }) => /^(@[^/]+\/)?[^/]+/.exec(fileName)![0]),
    );
  const atRunTime = importsOf(files.filter((file) => isModule(file) && file.endsWith(".js")));
  // The one that only the adapters' types import.
  expect(Object.keys(MANIFEST.dependencies).filter((name) => !atRunTime.has(name))).toEqual(["kubernetes-types"]);
  const declared = { ...MANIFEST.dependencies, ...MANIFEST.peerDependencies, [MANIFEST.name]: true };
  expect([...importsOf(files.filter(isModule))].filter((name) => !declared[name])).toEqual([]);
});

test.each(["dist/runtime.js", "dist/lib/cli/main.js"])("%s is ASCII, which V8 loads fastest", (file) => {
  expect(readFileSync(`${PROJECT}/${file}`, "utf8").match(/^.*\P{ASCII}.*$/gmu)).toBe(null);
});

test("publint finds nothing", async () => {
  await must(exec([`${PROJECT}/node_modules/.bin/publint`, "run", tarball, "--strict"]));
});

test("the types resolve under every module setting", async () => {
  await must(exec([`${PROJECT}/node_modules/.bin/attw`, tarball, "--no-definitely-typed"]));
});
