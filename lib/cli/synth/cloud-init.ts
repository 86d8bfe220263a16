import { readFileSync } from "node:fs";
import { join } from "shlex";
import { readText } from "../../files/text";
import { label } from "../../model/faults";
import type { Model } from "../../model/model";
import { DEPLOY_USER } from "../../targets/boot-paths";
import { synthCloudInit } from "../../targets/cloud-init/synth";
import { SCRIPT_NAME } from "../../targets/host/host-paths";
import { publicKeyOf } from "../../transport/rotation";
import { keyFileOf } from "../../files/ssh-login";
import { CONSTRUCT, type SynthOptions } from "./options";
import { selected, type Synthesis } from "./synthesis";

export function forCloudInit(whole: Model, options: SynthOptions): Synthesis {
  const { disk, sshKey, firstHostKey, scriptUrl } = options;
  const model = selected(whole, "elsewhere", options);
  const firstKey = firstHostKey === undefined ? undefined : publicKeyOf(CONSTRUCT, "--first-host-key", firstHostKey);
  const artifacts = synthCloudInit(CONSTRUCT, model, {
    disk,
    scriptUrl,
    sshKey: sshKey === undefined ? undefined : readText(label("File of --ssh-key", sshKey), sshKey),
    firstHostKey: firstHostKey === undefined ? undefined : keyFileOf(readFileSync(firstHostKey, "utf8")),
  });
  const apply = [
    ...["horizon-iac", "apply", "FILE", "--host", `${sshKey === undefined ? "USER" : DEPLOY_USER}@ADDRESS`],
    ...(firstKey === undefined ? [] : ["--host-key", firstKey, "--new-host-key", "KEY_FILE"]),
  ];
  const next = scriptUrl === undefined ? `Once the VM runs: ${join(apply)}` : `Publish ${SCRIPT_NAME} at that URL.`;
  return { model, artifacts, warnings: [], notices: [next] };
}
