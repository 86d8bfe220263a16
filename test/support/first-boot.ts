import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import type { LabHost } from "./lab-host";
import { exec, must } from "./shell";
import { TerraformProject } from "./terraform-project";

export async function newKey(path: string) {
  await must(exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path]));
  return { path, privateKey: readFileSync(path, "utf8"), publicKey: readFileSync(`${path}.pub`, "utf8").trim() };
}

/** What `BootData` gives. Terraform makes it, as the lab has its tls provider and not Pulumi's. */
export async function bootData(root: string, disk: string) {
  const project = new TerraformProject();
  try {
    await project.synth(`provider("tls", "hashicorp/tls", {});
      const install = declare(${JSON.stringify({ root })});
      const { userData, access } = new horizon.BootData(stack, "boot", { install, disk: "${disk}" });
      new cdk.TerraformOutput(stack, "all", { value: { userData, access: access({ host: "127.0.0.1" }) }, sensitive: true })`);
    await project.run("init");
    assert.doesNotMatch(await project.apply(), /PRIVATE KEY/);
    return JSON.parse(project.state).outputs.all.value;
  } finally {
    project.remove();
  }
}

/** Boots a running lab host again as a new VM, with Debian's cloud-init on this data. `beside` runs at each boot. */
export async function firstBoot(host: LabHost, userData: string, beside: string) {
  const files = {
    "/var/lib/cloud/seed/nocloud/user-data": userData,
    "/var/lib/cloud/seed/nocloud/meta-data": `instance-id: lab-${host.port}\n`,
    // The lab has no network and no locales. The keys of its own login stay, and no time goes on others.
    "/etc/cloud/cloud.cfg.d/99_test.cfg":
      "network: {config: disabled}\nlocale: false\nssh_deletekeys: false\nssh_genkeytypes: [ed25519]\n",
    // Nobody reads a lab host's console, so a long output would fill it and block cloud-init.
    "/etc/systemd/system/cloud-final.service.d/quiet.conf": "[Service]\nStandardOutput=journal\n",
    "/root/beside.sh": beside,
    "/etc/systemd/system/beside.service":
      "[Service]\nExecStart=sh /root/beside.sh\n[Install]\nWantedBy=multi-user.target\n",
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(host.path(path)), { recursive: true });
    host.write(path, content, 0o600);
  }
  await host.sh("systemctl -q enable beside; rm /etc/cloud/cloud-init.disabled");
  await reboot(host);
}

/** The host key may be another than at the lab's last login. */
export function reboot(host: LabHost) {
  rmSync(`${host.state}/known_hosts`);
  return host.reboot();
}
