// Bundles the CLI, since Node takes longer to find and load its hundreds of modules than most commands take to run.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { noticesOf } from "./notices.mjs";

const { name, bin, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const NOTICES = "dist/lib/cli/THIRD_PARTY_NOTICES.txt";
/** Every command parses the whole bundle, so what is large and seldom needed stays outside. */
const SELDOM_NEEDED = ["cron-parser", "csv-parse", "csv-stringify", "jiti", "js-yaml", "whatwg-encoding"];

const { metafile } = await build({
  entryPoints: ["lib/cli/main.ts"],
  outfile: bin[name],
  bundle: true,
  loader: { ".pl": "text", ".py": "text", ".sh": "text" },
  platform: "node",
  target: "node20",
  // A declaration's own constructs and ours must extend the same class.
  external: [name, ...Object.keys(imports), "constructs", ...SELDOM_NEEDED],
  // Of yaml's two builds, only this one can be cut to what is used.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  banner: { js: `// Holds other projects' code. Their licences: ${NOTICES} in the horizon-iac package.` },
  metafile: true,
  logLevel: "warning",
});
writeFileSync(NOTICES, noticesOf(metafile));
