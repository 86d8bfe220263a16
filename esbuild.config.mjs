import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { BUNDLE, noticesOf } from "./bundling.mjs";

const NOTICES = "THIRD_PARTY_NOTICES.txt";

// `debug` bundles supports-color if it finds it, so package.json lists that: every checkout must build the same bytes.
const { metafile } = await build({
  ...BUNDLE,
  entryPoints: {
    runtime: "lib/runtime/host/main.ts",
    container: "lib/runtime/container/main.ts",
    relay: "lib/runtime/relay/main.ts",
    "terraform-step": "providers/cdktf/step.ts",
  },
  target: "node18",
  banner: { js: `// Holds other projects' code. Their licences: dist/${NOTICES} in the horizon-iac package.` },
  outdir: "dist",
});

writeFileSync(`dist/${NOTICES}`, noticesOf(metafile));
