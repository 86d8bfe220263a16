import { adminWorkload } from "./admin";
import { admissionPolicies } from "./admission";
import { brainWorkload, type Workload } from "./brain";
import { type Deployment, installLabels, type KubernetesObject } from "./deployment";
import { denyAll } from "./network";

export interface Objects {
  readonly namespace: KubernetesObject;
  /** They must be in place before any pod. */
  readonly guards: readonly KubernetesObject[];
  readonly admin: Workload;
  readonly brains: readonly Workload[];
}

export function objectsOf(deployment: Deployment): Objects {
  const { model, layout, namespace: name } = deployment;
  const brains = layout === "shared" ? [] : model.brains.map((brain) => brainWorkload(deployment, brain));
  const level = layout === "shared" ? "baseline" : "restricted";
  const security = Object.fromEntries(
    ["enforce", "warn", "audit"].map((mode) => [`pod-security.kubernetes.io/${mode}`, level]),
  );
  return {
    namespace: {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, labels: { ...installLabels(deployment), ...security } },
    },
    guards: [...admissionPolicies(deployment, brains), denyAll(deployment)],
    admin: adminWorkload(deployment),
    brains,
  };
}
