import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { exec, must, PROJECT } from "./shell";

/** A folder that depends on this package, as a user's would. */
export function consumerFolder() {
  const folder = mkdtempSync("/var/tmp/horizon-consumer-");
  mkdirSync(`${folder}/node_modules`);
  symlinkSync(PROJECT, `${folder}/node_modules/horizon-iac`);
  for (const name of ["@pulumi", "@types", "cdktf", "cdktn", "constructs", "typescript"]) {
    symlinkSync(`${PROJECT}/node_modules/${name}`, `${folder}/node_modules/${name}`);
  }
  return folder;
}

/** A Pulumi project with a local backend, driven through the real CLI. */
export class PulumiProject {
  readonly folder = consumerFolder();
  readonly env = {
    PULUMI_BACKEND_URL: `file://${this.folder}`,
    PULUMI_HOME: `${this.folder}/home`,
    PULUMI_CONFIG_PASSPHRASE: "test",
    PULUMI_SKIP_UPDATE_CHECK: "true",
  };

  constructor(type: "commonjs" | "module" = "commonjs") {
    writeFileSync(
      `${this.folder}/Pulumi.yaml`,
      "name: test\nruntime:\n  name: nodejs\n  options:\n    typescript: false\n",
    );
    writeFileSync(`${this.folder}/package.json`, JSON.stringify({ type, main: "index.js" }));
  }

  program(source: string) {
    writeFileSync(`${this.folder}/index.js`, source);
  }

  async try(...args: string[]) {
    const result = await exec(["pulumi", "--non-interactive", "--color=never", ...args], {
      cwd: this.folder,
      env: this.env,
    });
    return { ...result, out: result.out + result.err };
  }

  run(...args: string[]) {
    return must(this.try(...args));
  }

  up(...args: string[]) {
    return this.run("up", "--yes", "--skip-preview", ...args);
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }
}
