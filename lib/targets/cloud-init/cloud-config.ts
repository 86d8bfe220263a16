import { BRAND } from "../../posture/layout";
import { BOOT, DEPLOY_USER } from "../boot-paths";
import { GUARD_FILES } from "./identity-guard";
import { fetchScript, readyScript, type ScriptSource } from "./scripts";

export const CLOUD_CONFIG_HEADER = "#cloud-config\n";

/** A `Text` may be an engine's output or token, so it is only ever passed on whole. */
export interface BootInputs<Text> {
  readonly root: string;
  /** The device to mount at the root. */
  readonly disk?: Text;
  /** The public key that logs in as `DEPLOY_USER`. */
  readonly sshKey?: Text;
  readonly firstHostKey?: Text;
  readonly script?: ScriptSource;
}

/** It uses only modules that cloud-init runs once for each VM, so a reboot undoes nothing. */
export function cloudConfig<Text>({ root, disk, sshKey, firstHostKey, script }: BootInputs<Text>): object {
  const file = (path: string, content: unknown, permissions = "0644"): object[] =>
    content === undefined ? [] : [{ path, permissions, content }];
  const deployer = {
    name: DEPLOY_USER,
    gecos: `Deploys ${BRAND}`,
    shell: "/bin/sh",
    sudo: "ALL=(ALL) NOPASSWD:ALL",
    ssh_authorized_keys: [sshKey],
  };
  return {
    ssh_pwauth: false,
    ...(sshKey !== undefined && { users: ["default", deployer] }),
    write_files: [
      ...file(BOOT.ready, readyScript(root), "0700"),
      ...file(BOOT.disk, disk),
      ...Object.entries(GUARD_FILES).flatMap(([path, content]) => file(path, content)),
      ...file(BOOT.hostKey, firstHostKey, "0600"),
      ...file(BOOT.sshd, firstHostKey && `# ${BRAND}\nHostKey ${BOOT.hostKey}\n`),
      ...file(BOOT.fetch, script && fetchScript(script), "0700"),
    ],
    runcmd: [[BOOT.ready], ...(script ? [[BOOT.fetch]] : [])],
  };
}
