import * as z from "zod/mini";
import { type Fault, type FaultCode, refuse, refuseAny } from "../../core/faults";
import { sshKey } from "../../core/fields";
import { parse } from "../../core/parse";
import { digestOf } from "../../core/text";
import { paramNames, secretNames } from "../../features/values/references";
import type { Model } from "../../model/model";
import type { Artifact } from "../artifact";
import { yamlArtifact } from "../yaml-artifact";
import { hostScript, synthHost } from "../host/host-script";
import { CLOUD_CONFIG_HEADER, cloudConfig } from "./cloud-config";
import { device, scriptUrl } from "./fields";

/** EC2's limit. Azure allows 64 KB, and Google 256 KB. */
export const LARGEST_BOOT_DATA = 16 * 1024;

export interface BootOptions {
  readonly disk?: string;
  readonly sshKey?: string;
  readonly firstHostKey?: string;
  readonly scriptUrl?: string;
}

/** With --script-url no apply follows the boot, so nothing would deliver values or replace the host key. */
function checkUnattended(construct: string, model: Model, { firstHostKey }: BootOptions): Fault[] {
  const values = [...paramNames(model), ...secretNames(model)];
  const fault = (code: FaultCode, problem: string): Fault => ({
    code,
    construct,
    field: "--script-url",
    problem,
    fix: "leave it out, and apply over SSH once the VM runs",
  });
  return [
    ...(values.length > 0 ? [fault("unsupported", `boot data cannot carry the values of ${values.join(", ")}`)] : []),
    ...(firstHostKey === undefined ? [] : [fault("usage", "no apply would follow to replace --first-host-key")]),
  ];
}

export function synthCloudInit(construct: string, model: Model, options: BootOptions): Artifact[] {
  const { scriptUrl: url, firstHostKey } = options;
  const faults = url === undefined ? [] : checkUnattended(construct, model, options);
  const checked = (schema: z.ZodMiniString, flag: string, value?: string): string | undefined =>
    parse(z.optional(schema), value, construct, faults, flag);
  checked(scriptUrl, "--script-url", url);
  const config = cloudConfig({
    root: model.root,
    disk: checked(device, "--disk", options.disk),
    sshKey: checked(sshKey, "--ssh-key", options.sshKey),
    firstHostKey,
    script: url === undefined ? undefined : { url, sha256: digestOf(hostScript(model)) },
  });
  refuseAny(faults);

  const { name, content, mode } = yamlArtifact("user-data", "", [config]);
  const data = { name, content: CLOUD_CONFIG_HEADER + content, mode: firstHostKey === undefined ? mode : 0o600 };
  const size = Buffer.byteLength(data.content);
  if (size > LARGEST_BOOT_DATA) {
    const problem = `${size} bytes are past EC2's limit of ${LARGEST_BOOT_DATA}`;
    refuse("limit", { construct, field: "user-data", problem, fix: "use Ed25519 keys and a shorter URL" });
  }
  return [data, ...(url === undefined ? [] : synthHost(model))];
}
