// Removes the compiled files that no entry point reaches: the sources of the bundles, and the types of inner modules.
// tsc does not emit an imported program, so this also writes x.sh as x.sh.js, where require("./x.sh") finds it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, normalize, relative } from "node:path";
import ts from "typescript";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const reached = new Set();

function emitProgram(module) {
  const text = readFileSync(relative("dist", module), "utf8");
  mkdirSync(dirname(module), { recursive: true });
  writeFileSync(`${module}.js`, `module.exports = ${JSON.stringify(text)};\n`);
  reached.add(`${module}.js`);
}

function reach(module, ending) {
  if (/\.(pl|py|sh)$/.test(module)) return emitProgram(module);
  const stem = module.replace(/\.js$/, "");
  const file = [stem + ending, join(stem, `index${ending}`)].map(normalize).find(existsSync);
  if (file === undefined) throw new Error(`${stem}${ending} is imported, and was not built`);
  if (reached.has(file)) return;
  reached.add(file);
  for (const { fileName } of ts.preProcessFile(readFileSync(file, "utf8"), true, true).importedFiles)
    if (fileName.startsWith(".")) reach(join(dirname(file), fileName), ending);
}

const libraries = Object.values(exports).filter((path) => path.endsWith(".js"));
for (const entry of libraries) for (const ending of [".js", ".d.ts"]) reach(entry, ending);

function prune(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) prune(path);
    else if (!reached.has(path)) rmSync(path);
  }
  if (readdirSync(folder).length === 0) rmSync(folder, { recursive: true });
}
prune("dist/lib");
prune("dist/providers");
