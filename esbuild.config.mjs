import { build } from "esbuild";

await build({
  entryPoints: {
    runtime: "lib/runtime/main.ts",
    container: "lib/runtime/container/main.ts",
    "terraform-step": "providers/cdktf/step.ts",
  },
  bundle: true,
  platform: "node",
  target: "node18",
  logLevel: "warning",
  outdir: "dist",
});
