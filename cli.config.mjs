// Bundles the CLI, since Node takes longer to find and load its hundreds of modules than most commands take to run.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { BUNDLE, noticesOf } from "./bundling.mjs";

const { name, bin, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const NOTICES = "dist/lib/cli/THIRD_PARTY_NOTICES.txt";
/** Every command parses the whole bundle, so what is large and seldom needed stays outside. */
const SELDOM_NEEDED = ["cron-parser", "csv-parse", "csv-stringify", "jiti", "js-yaml", "whatwg-encoding"];

const { metafile } = await build({
  ...BUNDLE,
  entryPoints: ["lib/cli/main.ts"],
  outfile: bin[name],
  target: "node20",
  // A declaration's own constructs and ours must extend the same class.
  external: [name, ...Object.keys(imports), "constructs", ...SELDOM_NEEDED],
  banner: { js: `// Holds other projects' code. Their licences: ${NOTICES} in the horizon-iac package.` },
});
writeFileSync(NOTICES, noticesOf(metafile));
