import * as z from "zod/mini";
import { digestOf } from "../../model/digest";
import { type Fault, refuse, refuseAny } from "../../model/faults";
import { sshKey } from "../../model/fields";
import { type Model, paramNames, secretNames } from "../../model/model";
import { parse } from "../../model/parse";
import { type Artifact, yamlArtifact } from "../artifact";
import { hostScript } from "../host/host-script";
import { synthHost } from "../host/synth";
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

/** With no engine to follow, nothing would hand these over or rotate the key. */
function checkUnattended(construct: string, model: Model, { firstHostKey }: BootOptions): Fault[] {
  const values = [...paramNames(model), ...secretNames(model)];
  const fault = (problem: string): Fault => ({
    construct,
    field: "--script-url",
    problem,
    fix: "leave it out, and apply over SSH once the VM runs",
  });
  return [
    ...(values.length > 0 ? [fault(`boot data cannot carry the values of ${values.join(", ")}`)] : []),
    ...(firstHostKey === undefined ? [] : [fault("no apply would follow to replace --first-host-key")]),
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
    refuse({ construct, field: "user-data", problem, fix: "use Ed25519 keys and a shorter URL" });
  }
  return [data, ...(url === undefined ? [] : synthHost(model))];
}
