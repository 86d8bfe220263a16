import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { stringify } from "yaml";
import { LabHost } from "./lab-host";
import { PulumiProject } from "./pulumi-project";
import { cli, PROJECT } from "./shell";

/** `stacks/fleet` on lab hosts that accept one key. */
export class LabFleet {
  readonly hosts: LabHost[] = [];
  readonly project = new PulumiProject();

  async boot(count: number) {
    while (this.hosts.length < count) {
      const host = await new LabHost().boot();
      this.hosts.push(host);
      host.write("/root/.ssh/authorized_keys", readFileSync(`${this.hosts[0].state}/key.pub`), 0o600);
    }
    cpSync(`${PROJECT}/stacks/fleet/horizon.yaml`, `${this.project.folder}/horizon.yaml`);
    // The stack's own program, with only its types removed.
    const source = readFileSync(`${PROJECT}/stacks/fleet/index.ts`, "utf8");
    this.project.program(transformSync(source, { loader: "ts", format: "cjs" }).code);
    return this;
  }

  async stack(name: string) {
    await this.project.run("stack", "init", name);
    const key = `privateKey=${this.hosts[0].connection.privateKey}`;
    await this.project.run("config", "set-all", "--plaintext", "waitSeconds=4", "--secret", key);
  }

  /** Writes the inventory: `host-N` is the Nth host, with the Nth of `fields`, or left out where that is undefined. */
  list(fields: (object | undefined)[]) {
    const { host, user, hostKey } = this.hosts[0].connection;
    const hosts = Object.fromEntries(
      fields.map((own, i) => [`host-${i}`, own && { port: this.hosts[i].port, ...own }]),
    );
    writeFileSync(`${this.project.folder}/inventory.yaml`, stringify({ defaults: { host, user, hostKey }, hosts }));
  }

  /** The CLI on the inventory. */
  survey(...args: string[]) {
    const options = ["--inventory", "inventory.yaml", "--identity", `${this.hosts[0].state}/key`];
    return cli([...args, ...options], { cwd: this.project.folder });
  }

  async stop() {
    await Promise.all(this.hosts.map((host) => host.stop()));
    this.project.remove();
  }
}
