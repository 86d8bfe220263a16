import { own } from "../../../model/collections";
import { digestOf } from "../../../model/digest";
import { paramNames, secretNames } from "../../../model/model";
import { READ } from "../../../posture/rights";
import { brainEnvironment, installEnvironment } from "../../../workspace/environment";
import { HOST, SCRIPT_NAME } from "../host-paths";
import { brainProfile, loginProfile } from "../render/profile";
import { renderScript } from "../render/script";
import { driftUnits } from "../render/units";
import { plain, ROOT } from "../state/permissions";
import type { NodeSet } from "./node-set";
import type { Context, Identities, Unit } from "./types";

/** The environment, the host's copy of the script, and the values that it needs to run unattended. */
export function addHostFiles({ model, layout, request, about }: Context, { brains }: Identities, nodes: NodeSet): void {
  const open = { permissions: plain(ROOT, 0o644) };
  const secret = { permissions: plain(ROOT, 0o600), edits: "discard" } as const;
  const folder = (path: string, mode: number): void =>
    nodes.add({ type: "folder", path, about, key: path, permissions: plain(ROOT, mode) });
  folder(HOST.config, 0o755);
  folder(HOST.environments, 0o711);
  folder(HOST.secrets, 0o700);

  nodes.file(about, HOST.pointer, model.root, { ...open, edits: "discard" });
  nodes.file(about, HOST.profile, loginProfile(installEnvironment(layout)), open);
  for (const brain of brains) {
    const content = brainProfile(brainEnvironment(model.root, brain.model, request.values.params));
    const permissions = plain(ROOT, 0o600, new Map([[`u:${brain.uid}` as const, READ]]));
    nodes.file(brain.about, `${HOST.environments}/${brain.name}.sh`, content, { permissions, edits: "discard" });
  }

  const params = Object.fromEntries(paramNames(model).map((name) => [name, own(request.values.params, name)]));
  nodes.file(about, HOST.params, `${JSON.stringify(params)}\n`, secret);
  for (const name of secretNames(model)) {
    nodes.file(about, `${HOST.secrets}/${name}`, own(request.values.secrets, name) ?? "", secret);
  }
  const script = `${layout.sbin}/${SCRIPT_NAME}`;
  nodes.file(about, script, renderScript(request.program, model), { executable: true, edits: "discard" });
  nodes.link(about, HOST.command, script);
}

export function addUnits({ model, facts, faults, about }: Context, nodes: NodeSet): Unit[] {
  if (!model.driftCheck) return [];
  if (!facts.systemd) {
    faults.push({ construct: about, field: "driftCheck", problem: "this host does not run systemd", fix: "remove it" });
  }
  return Object.entries(driftUnits(model.driftCheck.at)).flatMap(([name, content]) => {
    nodes.file(about, `${HOST.units}/${name}`, content, { permissions: plain(ROOT, 0o644) });
    return name.endsWith(".timer") ? [{ name, about, digest: digestOf(content) }] : [];
  });
}
