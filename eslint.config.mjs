import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix, relative } from "node:path";
import { setTimeout } from "node:timers";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript";
import tseslint from "typescript-eslint";

/**
 * Data flows one way: a folder imports only its own row and those above it. The pure rows come first, so that nothing
 * they import can touch the machine either. No other row imports an `entry`. `typesFrom` names the one later file whose
 * types a row may use.
 */
const LAYERS = [
  { folders: ["lib/core"], pure: true },
  // Features use each other, but no file may be part of a cycle.
  { folders: ["lib/features/**"], pure: true, typesFrom: "lib/model/model.ts" },
  { folders: ["lib/model"], pure: true },
  { folders: ["lib/fleet"], pure: true },
  { folders: ["lib/targets", "lib/targets/access", "lib/targets/shell"], pure: true },
  { folders: ["lib/targets/host/state"], pure: true },
  { folders: ["", "/desired", "/plan", "/proof", "/render"].map((part) => `lib/targets/host${part}`), pure: true },
  { folders: ["lib/targets/cloud-init"], pure: true },
  { folders: ["lib/targets/container"], pure: true },
  { folders: ["lib/targets/docker"], pure: true },
  { folders: ["lib/targets/kubernetes"], pure: true },
  { folders: ["lib/review"], pure: true },
  { folders: ["lib/loaders", "lib/loaders/context"] },
  { folders: ["lib/runtime/linux", "lib/runtime/linux/helper"] },
  { folders: ["lib/runtime/audit"] },
  { folders: ["lib/runtime/monitor"] },
  { folders: ["lib/runtime/runs"] },
  { folders: ["lib/runtime/long-tasks"] },
  { folders: ["lib/runtime/budgets"] },
  { folders: ["lib/runtime/health", "lib/runtime/archives"] },
  { folders: ["lib/runtime/relay/**"], entry: true },
  { folders: ["lib/runtime/suspension"] },
  { folders: ["lib/runtime/commands"] },
  { folders: ["lib/runtime/host/observe"] },
  { folders: ["lib/runtime/host/execute"] },
  { folders: ["lib/runtime/host/proof"] },
  { folders: ["lib/runtime/host/commands"] },
  { folders: ["lib/runtime/host"], entry: true },
  { folders: ["lib/runtime/cluster"] },
  { folders: ["lib/runtime/container"], entry: true },
  { folders: ["lib/transport"] },
  { folders: ["lib/constructs"] },
  { folders: ["lib/loaders/documents", "lib/loaders/yaml"] },
  { folders: ["lib"] },
  { folders: ["lib/cli", "lib/cli/commands", "lib/cli/doctor", "lib/cli/init", "lib/cli/synth"], entry: true },
  { folders: ["providers/binding"] },
  { folders: ["providers/pulumi"], entry: true, engine: /^@pulumi\// },
  { folders: ["providers/cdktf"], entry: true, engine: /^@?cdkt[fn](\/|$)/ },
];

/** All of Node that a pure layer may import, with the names where only some will do. */
const PURE_NODE = { buffer: true, crypto: true, path: true, url: true, util: true, net: ["isIP"] };
/** These read a bundle of this package, which is a constant of the build. */
const BUNDLE_READERS = ["lib/targets/host/host-script.ts", "lib/targets/docker/context.ts"];

const ROOT = import.meta.dirname;
const holds = (folder, file) =>
  folder.endsWith("/**") ? file.startsWith(folder.slice(0, -2)) : folder === posix.dirname(file);
const layerOf = (file) => LAYERS.find(({ folders }) => folders.some((folder) => holds(folder, file)));

function resolve(file, source) {
  const base = posix.join(posix.dirname(file), source.replace(/\.[jt]s$/, ""));
  if (/\.(pl|py|sh)$/.test(base)) return base;
  return existsSync(`${ROOT}/${base}/index.ts`) ? posix.join(base, "index.ts") : `${base}.ts`;
}

/** Remembered for a moment: long enough for one run, and not for an editor's session. */
const imports = new Map();
function importsOf(file) {
  if (imports.size === 0) setTimeout(() => imports.clear(), 1000).unref();
  if (!imports.has(file)) {
    const text = file.endsWith(".ts") && existsSync(`${ROOT}/${file}`) ? readFileSync(`${ROOT}/${file}`, "utf8") : "";
    const sources = ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName);
    imports.set(
      file,
      sources.flatMap((source) => (source.startsWith(".") ? resolve(file, source) : [])),
    );
  }
  return imports.get(file);
}

function faultOfFile(file, target) {
  const [own, other] = [file, target].map(layerOf);
  if (other !== own) {
    if (!other) return `${target} is in no row of LAYERS.`;
    if (other.entry) return `${posix.dirname(target)} is an entry point. Move what is shared to an earlier layer.`;
    const isLater = LAYERS.indexOf(other) > LAYERS.indexOf(own);
    return isLater ? `${posix.dirname(target)} is a later layer. Move what is shared to an earlier one.` : undefined;
  }
  const reached = new Set([target]);
  for (const one of reached) for (const next of importsOf(one)) if (layerOf(next) === own) reached.add(next);
  return reached.has(file) ? `${target} imports this file in turn. Give what they share a file of its own.` : undefined;
}

function faultOfModule(file, source, names) {
  const [own, adapter] = [layerOf(file), LAYERS.find(({ engine }) => engine?.test(source))];
  if (adapter && adapter !== own) return `Only ${adapter.folders[0]} may import this engine.`;
  if (!own.pure || !isBuiltin(source) || (source === "node:fs" && BUNDLE_READERS.includes(file))) return undefined;
  const allowed = PURE_NODE[source.replace(/^node:/, "")];
  const isPure = allowed === true || (allowed && names?.every((name) => allowed.includes(name)));
  return isPure ? undefined : `${posix.dirname(file)} is pure. Have a caller pass in what it needs.`;
}

const layers = {
  create(context) {
    const file = relative(ROOT, context.filename).replaceAll("\\", "/");
    if (!layerOf(file))
      return { Program: (node) => context.report({ node, message: `Give ${posix.dirname(file)} a row in LAYERS.` }) };
    const check = (node) => {
      const source = (node.source ?? node.expression ?? node.arguments?.[0])?.value;
      if (typeof source !== "string") return;
      if (node.importKind === "type" && resolve(file, source) === layerOf(file).typesFrom) return;
      const names = node.specifiers?.map(({ imported }) => imported?.name);
      const message = source.startsWith(".")
        ? faultOfFile(file, resolve(file, source))
        : faultOfModule(file, source, names);
      if (message) context.report({ node, message });
    };
    return {
      "ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration": check,
      'TSImportType, TSExternalModuleReference, CallExpression[callee.name="require"]': check,
    };
  },
};

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  {
    files: ["lib/**/*.ts", "providers/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { design: { rules: { layers } } },
    rules: {
      "design/layers": "error",
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  {
    files: ["test/**/*.cjs"],
    languageOptions: {
      globals: { require: false, process: false, console: false, __dirname: false, exports: false, Buffer: false },
    },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
);
