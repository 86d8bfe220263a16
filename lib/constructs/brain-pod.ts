import type { Construct } from "constructs";
import type { Param } from "../model/param";
import { Declared, inside } from "./declared";

/** A part of a Kubernetes object, written as Kubernetes takes it. */
export type KubernetesShape = Readonly<Record<string, unknown>>;

/** By resource name, such as `cpu`, `memory` or `nvidia.com/gpu`. */
export type Quantities = Readonly<Record<string, string | number>>;

export interface PodProps {
  /**
   * The size of a new claim.
   * @default "5Gi"
   */
  readonly storage?: string;
  /**
   * The storage class of a new claim.
   * @default the cluster's
   */
  readonly storageClass?: string;
  /**
   * The container's `requests` and `limits`.
   * @default requests of 100m and 256Mi, and a memory limit of 4Gi
   */
  readonly resources?: { readonly requests?: Quantities; readonly limits?: Quantities };
  /** A sandboxing runtime, such as gVisor or Kata. */
  readonly runtimeClassName?: string;
  /** The pod's priority class. */
  readonly priorityClassName?: string;
  /** The labels that its node must have. */
  readonly nodeSelector?: Readonly<Record<string, string>>;
  /** The pod's tolerations. */
  readonly tolerations?: readonly KubernetesShape[];
  /** The pod's affinity. */
  readonly affinity?: KubernetesShape;
  /** The names of Secrets that hold registry logins. */
  readonly imagePullSecrets?: readonly string[];
  /** Further labels of the pod. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Further annotations of the pod. */
  readonly annotations?: Readonly<Record<string, string>>;
  /**
   * Where the pod may connect: `"internet"` for DNS and public addresses, or a NetworkPolicy's egress rule.
   * @default nowhere
   */
  readonly outbound?: readonly ("internet" | KubernetesShape)[];
  /**
   * Scale to zero and pause the jobs. The claim stays.
   * @default false
   */
  readonly suspended?: boolean;
}

/** A key of a Secret that the cluster has, or a file of the Secrets Store CSI driver. */
export type SecretSource =
  | { readonly secretKeyRef: { readonly name: string; readonly key: string } }
  | { readonly csi: { readonly secretProviderClass: string; readonly file: string } };

export interface BrainPodProps extends Omit<PodProps, "annotations"> {
  /** Further annotations of the pod. */
  readonly annotations?: Readonly<Record<string, string | Param>>;
  /**
   * A program and its arguments, run as the brain with its secrets.
   * @default none: the pod idles, ready for `kubectl exec`
   */
  readonly command?: readonly string[];
  /** For workload identity. */
  readonly serviceAccountAnnotations?: Readonly<Record<string, string | Param>>;
  /**
   * By project, the name of an existing claim that holds it.
   * @default each pod has a copy of its own
   */
  readonly claims?: Readonly<Record<string, string>>;
  /**
   * By secret name, where the cluster keeps it.
   * @default the brain's own Secret, under the secret's name
   */
  readonly secretSources?: Readonly<Record<string, SecretSource>>;
  /** Containers that run beside the brain and beside each job. They get the `restricted` security settings. */
  readonly sidecars?: readonly KubernetesShape[];
  /** Further volumes, for sidecars and `volumeMounts`. */
  readonly volumes?: readonly KubernetesShape[];
  /** Mounts of those volumes in the brain's own containers. */
  readonly volumeMounts?: readonly KubernetesShape[];
  /** Folders where your cluster mounts things by itself. The proof fails on any mount that it does not know. */
  readonly injectedMounts?: readonly string[];
}

/** Runs the brain in a pod of its own. It then runs on Kubernetes only, unless a binding selects it by name. */
export class BrainPod extends Declared<BrainPodProps> {
  constructor(scope: Construct, id: string, props: BrainPodProps = {}) {
    super("BrainPod", inside("Brain", scope, "BrainPod", id), id, props);
  }
}
