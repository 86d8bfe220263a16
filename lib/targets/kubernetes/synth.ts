import { type Artifact, yamlArtifact } from "../artifact";
import { LABELS } from "../container/labels";
import { type Deployment, installLabels } from "./deployment";
import type { Objects } from "./objects";
import { replaceable } from "./task-job";

/** Claims and the namespace are not among these, and kubectl's own list has both. */
const PRUNED = [
  "apps/v1/StatefulSet",
  "batch/v1/CronJob",
  "batch/v1/Job",
  "core/v1/ConfigMap",
  "core/v1/Service",
  "core/v1/ServiceAccount",
  "networking.k8s.io/v1/NetworkPolicy",
];

export function applyCommand(deployment: Deployment, folder: string): string[] {
  const selector = `${LABELS.install}=${installLabels(deployment)[LABELS.install]}`;
  return [
    "kubectl",
    "apply",
    "-n",
    deployment.namespace,
    "-f",
    folder,
    "--prune",
    "-l",
    selector,
    ...PRUNED.map((kind) => `--prune-allowlist=${kind}`),
  ];
}

/** kubectl applies a folder's files in the order of their names. */
export function manifestFiles({ namespace, guards, admin, companions, brains }: Objects): Artifact[] {
  return [
    yamlArtifact("00-namespace.yaml", "", [namespace]),
    yamlArtifact("10-guards.yaml", "", guards),
    yamlArtifact("20-admin.yaml", "", admin.objects),
    // A pod learns only of the Services that were there before it.
    ...companions.map(({ name, objects }) => yamlArtifact(`25-${name}.yaml`, "", objects)),
    ...brains.map(({ name, objects }) => yamlArtifact(`30-${name}.yaml`, "", objects.map(replaceable))),
  ];
}
