import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { writeDeclareModule } from "./declare-module";
import { consumerFolder } from "./pulumi-project";
import { exec, must } from "./shell";

/** A CDKTF project with local state, driven through the real CLI. */
export class TerraformProject {
  readonly folder = consumerFolder();
  readonly stackFolder = `${this.folder}/out/stacks/prod`;
  env: Record<string, string> = {};
  /** What the CLI runs inside, if anything. */
  wrapper: string[] = [];

  constructor(
    readonly program: "terraform" | "tofu" = "tofu",
    readonly engine: "cdktf" | "cdktn" = "cdktn",
  ) {
    writeDeclareModule(this.folder);
  }

  /** `source` has `stack`, `cdk`, `horizon`, `declare`, `variable` and `provider` in scope. */
  trySynth(source: string) {
    writeFileSync(
      `${this.folder}/main.cjs`,
      `const cdk = require("${this.engine}");
      const horizon = require("horizon-iac/${this.engine}");
      const { declare } = require("./declare.cjs");
      const app = new cdk.App({ outdir: "out" });
      const stack = new cdk.TerraformStack(app, "prod");
      new cdk.LocalBackend(stack, { path: "${this.folder}/state" });
      const variable = (name, more) => new cdk.TerraformVariable(stack, name, { sensitive: true, ...more });
      const provider = (name, source, settings) => {
        const made = new cdk.TerraformProvider(stack, name, { terraformResourceType: name, terraformProviderSource: source, terraformGeneratorMetadata: { providerName: name } });
        return Object.assign(made, { synthesizeAttributes: () => settings });
      };
      ${source};
      app.synth();`,
    );
    return exec([process.execPath, "main.cjs"], { cwd: this.folder });
  }

  async synth(source: string) {
    await must(this.trySynth(source));
    return readFileSync(`${this.stackFolder}/cdk.tf.json`, "utf8");
  }

  async try(command: string, ...args: string[]) {
    const argv = [...this.wrapper, this.program, command, "-no-color", ...args];
    const result = await exec(argv, { cwd: this.stackFolder, env: { TF_INPUT: "0", ...this.env } });
    return { ...result, out: result.out + result.err };
  }

  run(command: string, ...args: string[]) {
    return must(this.try(command, ...args));
  }

  apply(...args: string[]) {
    return this.run("apply", "-auto-approve", ...args);
  }

  /** Fails unless the plan is empty. */
  expectNoChanges() {
    return this.run("plan", "-detailed-exitcode");
  }

  get state() {
    return readFileSync(`${this.folder}/state`, "utf8");
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }
}
