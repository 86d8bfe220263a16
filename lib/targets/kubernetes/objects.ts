import { usesNetwork } from "../../network/brain-network";
import { adminWorkload } from "./admin";
import { admissionPolicies } from "./admission";
import { brainWorkload } from "./brain";
import { DEFAULT_POD } from "./brain-pod";
import { companionWorkload } from "./companion";
import { type Deployment, installLabels, type KubernetesObject, type Workload } from "./deployment";
import { denyAll } from "./network";

export interface Objects {
  readonly namespace: KubernetesObject;
  /** They must be in place before any pod. */
  readonly guards: readonly KubernetesObject[];
  readonly admin: Workload;
  readonly companions: readonly Workload[];
  readonly brains: readonly Workload[];
}

/** A brain's comes after the one that it `needs`. */
export function workloadsOf({ admin, companions, brains }: Objects): Workload[] {
  return [admin, ...companions, ...brains];
}

export function objectsOf(deployment: Deployment): Objects {
  const { model, layout, namespace: name } = deployment;
  const housed = layout === "shared" ? [] : model.brains;
  const brains = housed.map((brain) => brainWorkload(deployment, brain));
  const companions = housed
    .filter(usesNetwork)
    .map((brain) => companionWorkload(deployment, brain, brain.pod ?? DEFAULT_POD));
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
    guards: [...admissionPolicies(deployment, [...brains, ...companions]), denyAll(deployment)],
    admin: adminWorkload(deployment),
    companions,
    brains,
  };
}
