import type * as Kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { label } from "../../lib/model/faults";
import {
  type Deployment,
  type KubernetesObject,
  metadataOf,
  withoutExpansion,
} from "../../lib/targets/kubernetes/deployment";
import { objectsOf, workloadsOf } from "../../lib/targets/kubernetes/objects";
import { bindKubernetes, type KubernetesProps } from "../binding/kubernetes";
import { requirePeer } from "../binding/peers";
import type { Images } from "./horizon-images";
import { warn, withoutStackTrace } from "./messages";

export interface HorizonKubernetesArgs extends KubernetesProps<pulumi.Input<string | number | boolean>> {
  /** Such as the `images` of a `HorizonImages`. */
  readonly images: Images;
  /**
   * The cluster to use.
   * @default the default Kubernetes provider
   */
  readonly provider?: pulumi.ProviderResource;
}

type ResourceClass = new (name: string, args: never, opts: pulumi.CustomResourceOptions) => pulumi.CustomResource;

function classesOf({
  core,
  apps,
  batch,
  networking,
  admissionregistration,
}: typeof Kubernetes): Record<string, ResourceClass> {
  const { Namespace, Service, ServiceAccount, ConfigMap } = core.v1;
  const { ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } = admissionregistration.v1;
  return {
    ...{ Namespace, Service, ServiceAccount, ConfigMap, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding },
    ...{
      StatefulSet: apps.v1.StatefulSet,
      CronJob: batch.v1.CronJob,
      Job: batch.v1.Job,
      NetworkPolicy: networking.v1.NetworkPolicy,
    },
  };
}

/** The provider would wait for a Service's pods, which wait for the Service, and for a long task's end. */
const unawaited = (object: KubernetesObject): KubernetesObject =>
  object.kind === "Service" || object.kind === "Job"
    ? { ...object, metadata: { ...object.metadata, annotations: { "pulumi.com/skipAwait": "true" } } }
    : object;

/** The target only passes these values on, so an output can stand where it has a string. */
const asText = (value: pulumi.Input<unknown>): string => pulumi.interpolate`${value}` as unknown as string;

/** Runs a declaration in one namespace. A pod is ready only once its proof has passed. */
export class HorizonKubernetes extends pulumi.ComponentResource {
  /** What `horizon-iac verify --namespace` takes. */
  readonly namespace: string;

  constructor(name: string, args: HorizonKubernetesArgs, opts?: pulumi.ComponentResourceOptions) {
    const construct = label("HorizonKubernetes", name);
    const binding = withoutStackTrace(() => bindKubernetes(construct, args));
    const kubernetes = withoutStackTrace(() => requirePeer<typeof Kubernetes>(construct, "@pulumi/kubernetes"));
    warn(binding.warnings);
    super("horizon-iac:kubernetes:HorizonKubernetes", name, {}, opts);

    const classes = classesOf(kubernetes);
    const options = { parent: this, provider: args.provider };
    const create = (object: KubernetesObject, more: pulumi.CustomResourceOptions): pulumi.Resource =>
      new (classes[object.kind] as ResourceClass)(`${name}-${object.metadata.name}`, object as never, {
        ...options,
        ...more,
      });

    // The claims are the StatefulSets' own, and would only ever go with the namespace.
    const namespace = create(binding.objects.namespace, { retainOnDelete: true });
    const guards = binding.objects.guards.map((guard) => create(guard, { dependsOn: namespace }));
    const secrets = new Map(
      workloadsOf(binding.objects)
        .filter((workload) => workload.secrets.length > 0)
        .map((workload) => {
          const metadata = metadataOf(binding.deployment, workload.name, workload.labels);
          const stringData = pulumi.secret(
            Object.fromEntries(workload.secrets.map((one) => [one, asText(args.secrets?.[one])])),
          );
          return [
            workload.name,
            new kubernetes.core.v1.Secret(
              `${name}-${workload.name}`,
              { metadata, stringData },
              { ...options, dependsOn: namespace },
            ),
          ];
        }),
    );

    const deployment: Deployment = {
      ...binding.deployment,
      images: { admin: asText(args.images.admin), brain: asText(args.images.brain) },
      params: Object.fromEntries(
        Object.keys(binding.deployment.params).map((one) => [one, asText(args.params?.[one])]),
      ),
      literal: (param) => asText(pulumi.output(param).apply(withoutExpansion)),
      secretVersion: (workload) => secrets.get(workload) && asText(secrets.get(workload)?.metadata.resourceVersion),
    };
    const made = new Map<string | undefined, pulumi.Resource[]>();
    for (const { name: workload, objects, needs } of workloadsOf(objectsOf(deployment))) {
      const makesPods = ({ kind }: KubernetesObject): boolean => ["StatefulSet", "CronJob", "Job"].includes(kind);
      const needed = objects
        .filter((object) => !makesPods(object))
        .map((object) => create(unawaited(object), { dependsOn: namespace }));
      const dependsOn = [...guards, ...needed, ...(made.get(needs) ?? [])];
      made.set(
        workload,
        objects.filter(makesPods).map((object) => create(unawaited(object), { dependsOn })),
      );
    }
    this.namespace = deployment.namespace;
    this.registerOutputs({ namespace: this.namespace });
  }
}
