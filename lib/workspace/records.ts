import type { BrainModel, Model } from "../model/model";
import { apiOf } from "../network/apis";
import { BRAND, workspaceOf } from "../posture/layout";

interface Provenance {
  readonly provisionedAt: string;
  readonly provisionedBy: string;
  readonly brainsGroup: string;
}

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** All that was brought to a brain, and why. */
function toolsOf(brain: BrainModel): object[] {
  const kinds = ["skills", "scripts", "knowledge", "packages", "binaries", "mcpServers", "hooks"] as const;
  return [
    ...kinds.flatMap((kind) =>
      Object.entries<{ reason: string; sha256?: string }>(brain[kind]).map(([name, { reason, sha256 }]) => ({
        kind,
        name,
        reason,
        sha256,
      })),
    ),
    ...(["permissions", "statusLine"] as const).flatMap((kind) =>
      brain[kind] ? [{ kind, reason: brain[kind].reason }] : [],
    ),
  ];
}

/** `.aios_provision.json`, with the keys of Horizon AIOS in their order, and then ours. */
export function provisionRecord(model: Model, brain: BrainModel, provenance: Provenance): string {
  return json({
    brain_name: brain.name,
    provisioned_at: provenance.provisionedAt.replace(/Z$/, "000+00:00"),
    provisioned_by: provenance.provisionedBy,
    horizon_root: model.root,
    groups: [provenance.brainsGroup, ...(brain.directoryAccount?.groups ?? [brain.name])],
    brain_dir: workspaceOf(model.root, brain.name),
    skills_bin_access: "read+execute",
    sbin_access: "deny",
    credential_store: brain.directoryAccount ? "the directory" : "none; the password is locked",
    automation: brain.automation,
    format_version: 1,
    harness: brain.harness,
    grants: brain.grants.map(({ path, access, reason }) => ({ path, access, reason })),
    tools: toolsOf(brain),
    egress: brain.egress,
    apis: brain.apis
      .map(apiOf)
      .map(({ name, upstream, methods, paths, reason }) => ({ name, upstream, methods, paths, reason })),
  });
}

/** `.horizon_aios_deployment.json`. */
export function deploymentRecord(model: Model, humansGroup: string, updatedAt: string): string {
  return json({
    source: BRAND,
    profile: model.humans.length > 0 || model.directoryGroups.humans !== undefined ? "workstation" : "server",
    humans_group: humansGroup,
    humans: model.humans,
    nightly_maintenance: model.driftCheck !== undefined,
    updated_utc: updatedAt.replace(/\.\d+Z$/, "Z"),
    format_version: 1,
  });
}
