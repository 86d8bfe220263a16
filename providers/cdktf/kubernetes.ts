import { Construct } from "constructs";
import { label, refuseAny, taskLabel } from "../../lib/model/faults";
import {
  type Deployment,
  type KubernetesObject,
  metadataOf,
  type Workload,
} from "../../lib/targets/kubernetes/deployment";
import { policyName } from "../../lib/targets/kubernetes/names";
import { objectsOf, workloadsOf } from "../../lib/targets/kubernetes/objects";
import { pick } from "../binding/arguments";
import { bindKubernetes, type KubernetesProps } from "../binding/kubernetes";
import { type Block, Blocks } from "./blocks";
import type { Dependable, Engine, ProviderProps, Value } from "./engine";
import type { Images } from "./images";
import { embed } from "./template";
import { requirePlain, withValueMaps } from "./values";

export interface HorizonKubernetesProps extends KubernetesProps<Value>, ProviderProps {
  /** Such as the `images` of a `HorizonImages`. */
  readonly images: Images;
  /**
   * When false, the namespace exists already and only gets our labels. Destroy then runs to its end.
   * @default true
   */
  readonly createNamespace?: boolean;
}

/** The server adds to these. */
const COMPUTED = ["metadata.labels", "metadata.annotations"];

const makesPods = ({ kind }: KubernetesObject): boolean => kind === "StatefulSet" || kind === "CronJob";

/** Runs a declaration in one namespace. A pod is ready only once its proof has passed. */
export class KubernetesConstruct extends Construct {
  /** What `horizon-iac verify --namespace` takes. */
  readonly namespace: string;

  constructor(engine: Engine, scope: Construct, id: string, given: HorizonKubernetesProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("HorizonKubernetes", id));
    requirePlain(blocks, given, "layout", "createNamespace", "images");
    const { dependsOn = [], createNamespace = true, ...props } = withValueMaps(blocks, given);
    const binding = bindKubernetes(
      blocks.construct,
      blocks.isToken(props.namespace) ? { ...props, namespace: undefined } : props,
    );
    refuseAny(
      binding.deployment.model.brains.flatMap(({ name, jobs }) =>
        jobs
          .filter(({ task }) => task)
          .map((job) => ({
            construct: taskLabel(name, job.name),
            field: "task",
            problem: "Terraform's kubernetes_manifest cannot replace a Job whose pod has changed",
            fix: "deploy this brain with Pulumi, with `horizon-iac synth`, or on a host",
          })),
      ),
    );
    blocks.warn(binding.warnings);
    this.namespace = props.namespace ?? binding.deployment.namespace;

    const { provider } = props;
    const asText = (value: unknown): string => embed(`tostring(${blocks.expression(blocks.lift(value))})`);
    const versions = new Map<string, string>();
    const deployment: Deployment = {
      ...binding.deployment,
      namespace: blocks.lift(this.namespace),
      images: blocks.lift(props.images),
      params: Object.fromEntries(
        Object.keys(binding.deployment.params).map((one) => [one, asText(props.params?.[one])]),
      ),
      literal: (param) => embed(`replace(${blocks.expression(param)}, "$", "$$")`),
      secretVersion: (workload) => versions.get(workload),
    };
    const create = (id: string, manifest: KubernetesObject, after: readonly Dependable[]): Block => {
      const wait = manifest.kind === "StatefulSet" ? { rollout: true } : undefined;
      const body = { manifest, computed_fields: COMPUTED, wait };
      return blocks.resource(id, "kubernetes_manifest", body, { provider, dependsOn: after });
    };

    const frame = objectsOf(deployment);
    // A block's name must not hold the namespace, which may be a token.
    const guardId = ({ kind, metadata: { name } }: KubernetesObject): string => `${kind}-${/^[a-z-]+/.exec(name)?.[0]}`;
    const retains = ({ metadata }: KubernetesObject): boolean =>
      metadata.name === policyName("retention", deployment.namespace);
    const retention = frame.guards.filter(retains).map((guard) => create(guardId(guard), guard, dependsOn));
    const { apiVersion, kind, metadata } = frame.namespace;
    // In this order the policy outlasts the namespace, and so stops a destroy that would take the claims with it.
    const namespace = createNamespace
      ? create("namespace", frame.namespace, retention)
      : blocks.resource(
          "namespace",
          "kubernetes_labels",
          { api_version: apiVersion, kind, metadata: { name: metadata.name }, labels: metadata.labels },
          { provider, dependsOn: retention },
        );
    const guards = frame.guards.filter((one) => !retains(one)).map((one) => create(guardId(one), one, [namespace]));

    const addSecret = ({ name, labels, secrets }: Workload): void => {
      const data = `sensitive(${blocks.expression(blocks.lift(pick(secrets, props.secrets)))})`;
      const body = { metadata: metadataOf(deployment, name, labels), data: embed(data) };
      const { address } = blocks.resource(`Secret-${name}`, "kubernetes_secret_v1", body, {
        provider,
        dependsOn: [namespace],
      });
      // The provider gives no new resource version in the plan that changes the data.
      versions.set(name, embed(`sensitive(sha256(jsonencode([${address}.metadata[0].uid, ${data}])))`));
    };
    for (const workload of workloadsOf(frame)) if (workload.secrets.length > 0) addSecret(workload);

    const idOf = ({ kind, metadata }: KubernetesObject): string => `${kind}-${metadata.name}`;
    const made = new Map<string | undefined, Block[]>();
    for (const { name, objects, needs } of workloadsOf(objectsOf(deployment))) {
      const needed = objects.filter((one) => !makesPods(one)).map((one) => create(idOf(one), one, [namespace]));
      const after = [...guards, ...needed, ...(made.get(needs) ?? [])];
      made.set(
        name,
        objects.filter(makesPods).map((object) => create(idOf(object), object, after)),
      );
    }
  }
}
