import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { noticesOf } from "./notices.mjs";

const NOTICES = "THIRD_PARTY_NOTICES.txt";

// `debug` bundles supports-color if it finds it, so package.json lists that: every checkout must build the same bytes.
const { metafile } = await build({
  entryPoints: {
    runtime: "lib/runtime/host/main.ts",
    container: "lib/runtime/container/main.ts",
    relay: "lib/runtime/relay/main.ts",
    "terraform-step": "providers/cdktf/step.ts",
  },
  bundle: true,
  loader: { ".pl": "text", ".py": "text", ".sh": "text" },
  platform: "node",
  target: "node18",
  // Every run sends and parses the runtime. Of yaml's two builds, only this one can be cut to what is used.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  banner: { js: `// Holds other projects' code. Their licences: dist/${NOTICES} in the horizon-iac package.` },
  metafile: true,
  logLevel: "warning",
  outdir: "dist",
});

writeFileSync(`dist/${NOTICES}`, noticesOf(metafile));
