import { readdirSync, readFileSync } from "node:fs";
import { transform } from "esbuild";

/** These packages' comments are not ASCII, so V8 would hold the whole bundle at two bytes a character. */
const withoutComments = {
  name: "without-comments",
  setup: (build) =>
    build.onLoad({ filter: /node_modules.(luxon|cron-parser).*\.js$/ }, async ({ path }) => ({
      contents: (await transform(readFileSync(path, "utf8"), { minifyWhitespace: true, legalComments: "none" })).code,
    })),
};

/** What the bundles of the runtimes and of the CLI have in common. */
export const BUNDLE = {
  bundle: true,
  loader: { ".pl": "text", ".py": "text", ".sh": "text" },
  platform: "node",
  // Of yaml's two builds, only this one can be cut to what is used.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  plugins: [withoutComments],
  metafile: true,
  logLevel: "warning",
};

/** The licence of each package that esbuild put into a bundle. */
export function noticesOf(metafile) {
  const bundled = Object.values(metafile.outputs)
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const notices = [...new Set(bundled)].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    if (!licence) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
    return `${name} ${version}\n\n${readFileSync(`${folder}/${licence}`, "utf8").trim()}\n`;
  });
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}
