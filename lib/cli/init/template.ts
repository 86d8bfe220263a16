import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE, PACKAGE_ROOT } from "../own-package";
import type { Manifest } from "./manifest";
import type { Pair } from "./pairs";

export interface Template {
  /** Content by path. */
  readonly files: Readonly<Record<string, string>>;
  readonly manifest: Manifest;
  /** The lines of `.gitignore`, which npm leaves out of a package. */
  readonly ignored: readonly string[];
}

const STACKS = join(PACKAGE_ROOT, "stacks");
/** The one stack that is a whole CDKTF project. */
const CDKTF = "aws-cdktf";

const read = (stack: string, file: string): string => readFileSync(join(STACKS, stack, file), "utf8");
const manifestOf = (stack: string): Manifest => JSON.parse(read(stack, "package.json")) as Manifest;

function filesOf(stack: string, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, read(stack, name)]));
}

function declarationOf({ target }: Pair): Record<string, string> {
  return filesOf(target, target === "fleet" ? ["horizon.yaml", "inventory.yaml"] : ["horizon.config.ts"]);
}

function forPulumi(pair: Pair, name: string): Template {
  const { target } = pair;
  const ci = target === "fleet" ? readdirSync(join(STACKS, target, "ci")).map((file) => `ci/${file}`) : [];
  return {
    files: {
      ...declarationOf(pair),
      ...filesOf(target, ["index.ts", "tsconfig.json", ...ci]),
      // Two projects of one name would share their stacks.
      "Pulumi.yaml": read(target, "Pulumi.yaml").replace(/^name: .*/, `name: "${name}"`),
    },
    manifest: manifestOf(target),
    ignored: [".horizon-iac/"],
  };
}

function forTerraform(pair: Pair): Template {
  const { engine, target } = pair;
  const program = target === "aws" ? filesOf(CDKTF, ["main.ts", "plain.ts"]) : filesOf(target, ["main.ts"]);
  for (const [file, text] of Object.entries(program))
    program[file] = text.replace(/(?<=from "(horizon-iac\/)?)cdktf(?=")/g, engine);
  const manifest = manifestOf(CDKTF);
  const { cdktf, ...others } = manifest.dependencies ?? {};
  return {
    files: { ...declarationOf(pair), ...program, ...filesOf(CDKTF, ["tsconfig.json", "cdktf.json"]) },
    manifest: { ...manifest, dependencies: { [engine]: PACKAGE.peerDependencies[engine] as string, ...others } },
    ignored: ["cdktf.out/", "terraform.tfstate*"],
  };
}

function forCli(pair: Pair): Template {
  const manifest = manifestOf("host");
  const dependencies = Object.entries(manifest.dependencies ?? {}).filter(([name]) => !name.startsWith("@pulumi/"));
  return {
    files: {
      ...declarationOf(pair),
      "tsconfig.json": read("host", "tsconfig.json").replace("index.ts", "horizon.config.ts"),
    },
    manifest: { ...manifest, dependencies: Object.fromEntries(dependencies) },
    ignored: ["build/"],
  };
}

/** A new project called `name`, put together from `stacks/`. */
export function templateOf(pair: Pair, name: string): Template {
  const compose = { pulumi: forPulumi, cdktf: forTerraform, cdktn: forTerraform, none: forCli }[pair.engine];
  const { files, manifest, ignored } = compose(pair, name);
  return { files, manifest: { ...manifest, name }, ignored: ["node_modules/", ...ignored] };
}
