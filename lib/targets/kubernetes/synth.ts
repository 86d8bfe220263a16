import type { JobSpec } from "kubernetes-types/batch/v1";
import type { Artifact } from "../artifact";
import { yamlArtifact } from "../yaml-artifact";
import { shortDigest } from "../container/digests";
import { LABELS } from "../container/image-paths";
import { isRetention } from "./admission";
import { type Deployment, installLabels, type KubernetesObject } from "./deployment";
import { PREFIX } from "./names";
import type { Objects } from "./objects";

/** The kinds to prune. kubectl's default list would also prune claims and the namespace. */
const PRUNED = [
  "apps/v1/StatefulSet",
  "batch/v1/CronJob",
  "batch/v1/Job",
  "core/v1/ConfigMap",
  "core/v1/Service",
  "core/v1/ServiceAccount",
  "networking.k8s.io/v1/NetworkPolicy",
  "rbac.authorization.k8s.io/v1/Role",
  "rbac.authorization.k8s.io/v1/RoleBinding",
];

export function applyCommand(deployment: Deployment, folder: string): string[] {
  const selector = `${LABELS.install}=${installLabels(deployment)[LABELS.install]}`;
  const prune = ["--prune", "-l", selector, ...PRUNED.map((kind) => `--prune-allowlist=${kind}`)];
  return ["kubectl", "apply", "-n", deployment.namespace, "-f", folder, ...prune];
}

/** Of the names that kustomize accepts, only this one is skipped by `kubectl apply -f`. */
export const KUSTOMIZATION = "Kustomization";
/** For an existing namespace, the folder of the objects that only a cluster's administrator can apply. */
export const CLUSTER_FOLDER = "cluster";

/** Our scripts hold `${…}`, which Flux would replace. */
const VERBATIM = { "kustomize.toolkit.fluxcd.io/substitute": "disabled" };
const ARGO_OPTIONS = "argocd.argoproj.io/sync-options";

/** A patch may have given Argo CD other options. */
const lasting = ({ [ARGO_OPTIONS]: options = "" }: Record<string, string> = {}): Record<string, string> => ({
  [ARGO_OPTIONS]: [
    ...options.split(",").filter((one) => !/^\s*(Prune=|Delete=|$)/.test(one)),
    "Prune=false,Delete=false",
  ].join(),
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
});
/** No admission policy can guard another. With this, a deleted one stays, and goes on refusing. */
const FINALIZER = "horizon.aios/guards-work";

const holdsWork = ({ kind }: KubernetesObject): boolean => kind === "Namespace" || kind === "PersistentVolumeClaim";

function forGitOps(object: KubernetesObject): KubernetesObject {
  const { kind, metadata, spec } = object;
  const annotations = {
    ...VERBATIM,
    ...metadata.annotations,
    ...((holdsWork(object) || isRetention(object)) && lasting(metadata.annotations)),
  };
  // kubectl cannot change a Job's pod, so a changed pod gets a new Job. That resumes the run from the claim.
  const name =
    kind === "Job" ? `${metadata.name}-${shortDigest((spec as JobSpec).template).slice(0, 8)}` : metadata.name;
  const finalizers = isRetention(object) ? [FINALIZER] : metadata.finalizers;
  return { ...object, metadata: { ...metadata, name, annotations, finalizers } };
}

const file = (name: string, objects: readonly KubernetesObject[]): Artifact =>
  yamlArtifact(name, "", objects.map(forGitOps));

function kustomization(folder: string, resources: readonly string[], more: object = {}): Artifact {
  const base = { apiVersion: "kustomize.config.k8s.io/v1beta1", kind: "Kustomization", resources, ...more };
  return yamlArtifact(`${folder}${KUSTOMIZATION}`, "", [base]);
}

/** An overlay's `namespace` then reaches the bindings' selectors too. */
function clusterFolder(policies: readonly KubernetesObject[]): Artifact[] {
  const [folder, guards, settings] = [`${CLUSTER_FOLDER}/`, "guards.yaml", "namespace.kustomizeconfig"];
  const path = String.raw`spec/matchResources/namespaceSelector/matchLabels/kubernetes.io\/metadata.name`;
  return [
    file(folder + guards, policies),
    yamlArtifact(folder + settings, "", [{ namespace: [{ kind: "ValidatingAdmissionPolicyBinding", path }] }]),
    kustomization(folder, [guards], { configurations: [settings] }),
  ];
}

/** A kustomize base. kubectl applies a folder's files in the order of their names. */
export function manifestFiles({ existingNamespace }: Deployment, objects: Objects): Artifact[] {
  const { namespace, policies, denyAll, own, egressContainers, brains } = objects;
  const files = [
    ...(existingNamespace ? [] : [file("00-namespace.yaml", [namespace]), file("05-cluster-guards.yaml", policies)]),
    file("10-guards.yaml", [denyAll]),
    ...own.map(({ name, objects }) => file(`20-${name.replace(PREFIX, "")}.yaml`, objects)),
    // A pod learns only of the Services that were there before it.
    ...egressContainers.map(({ name, objects }) => file(`25-${name}.yaml`, objects)),
    ...brains.map(({ name, objects }) => file(`30-${name}.yaml`, objects)),
  ];
  return [
    ...files,
    kustomization(
      "",
      files.map(({ name }) => name),
    ),
    ...(existingNamespace ? clusterFolder(policies) : []),
  ];
}
