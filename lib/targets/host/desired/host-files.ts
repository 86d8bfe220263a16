import { own } from "../../../model/collections";
import { paramNames, secretNames } from "../../../model/model";
import { brainEnvironment } from "../../../workspace/environment";
import { HOST, kitOf, SCRIPT_NAME } from "../host-paths";
import { brainProfile, loginProfile } from "../render/profile";
import { renderScript } from "../render/script";
import type { NodeSet } from "./node-set";
import type { Context, HostBrain, HostNetwork, Identities } from "./types";

export function environmentOf(
  { model, request }: Context,
  network: HostNetwork,
  brain: HostBrain,
): Record<string, string> {
  const own = brainEnvironment(model.root, brain.model, kitOf(brain.name), request.values.params);
  return { ...network.brains.get(brain.name)?.environment, ...own };
}

/** The environment, the host's copy of the script, and the values that it needs to run unattended. */
export function addHostFiles(context: Context, { brains }: Identities, network: HostNetwork, nodes: NodeSet): void {
  const { model, layout, request, about } = context;
  nodes.systemFolder(about, HOST.config, 0o755);
  nodes.systemFolder(about, HOST.environments, 0o711);
  nodes.systemFolder(about, HOST.secrets, 0o700);

  nodes.systemFile(about, HOST.pointer, model.root, 0o644, "discard");
  nodes.systemFile(about, HOST.profile, loginProfile(model));
  for (const brain of brains) {
    const content = brainProfile(environmentOf(context, network, brain));
    nodes.fileOfAccount(brain, `${HOST.environments}/${brain.name}.sh`, content);
  }

  const params = Object.fromEntries(paramNames(model).map((name) => [name, own(request.values.params, name)]));
  nodes.systemFile(about, HOST.params, `${JSON.stringify(params)}\n`, 0o600, "discard");
  for (const name of secretNames(model)) {
    nodes.systemFile(about, `${HOST.secrets}/${name}`, own(request.values.secrets, name) ?? "", 0o600, "discard");
  }
  const script = `${layout.sbin}/${SCRIPT_NAME}`;
  nodes.file(about, script, renderScript(request.program, model), { executable: true, edits: "discard" });
  nodes.link(about, HOST.command, script);
}
