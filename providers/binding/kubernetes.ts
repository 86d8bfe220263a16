import * as z from "zod/mini";
import type { BindingProps } from "../../lib/constructs/bind";
import { type Fault, refuseAny } from "../../lib/model/faults";
import { anything } from "../../lib/model/parse";
import { missingValues, standInValues } from "../../lib/model/values";
import { warningsOf } from "../../lib/compiler/warnings";
import { type ContainerLayout, LAYOUTS } from "../../lib/targets/container/image-paths";
import { withoutSource } from "../../lib/targets/docker/synth";
import { checkKubernetes, checkNamespace } from "../../lib/targets/kubernetes/checks";
import type { Deployment } from "../../lib/targets/kubernetes/deployment";
import { type Objects, objectsOf, workloadsOf } from "../../lib/targets/kubernetes/objects";
import { bindProps } from "./arguments";

export interface KubernetesProps<Value> extends BindingProps<Value> {
  /**
   * A pod for each brain, or the whole install in one pod, which needs root.
   * @default "per-brain"
   */
  readonly layout?: ContainerLayout;
  /**
   * It is created for this install alone, and never deleted.
   * @default the install's id
   */
  readonly namespace?: string;
}

export interface KubernetesBinding {
  /** With stand-ins for the images and the params. */
  readonly deployment: Deployment;
  readonly objects: Objects;
  readonly warnings: readonly Fault[];
}

export function bindKubernetes(
  construct: string,
  args: KubernetesProps<unknown> & { images?: unknown },
): KubernetesBinding {
  const { layout = "per-brain" } = args;
  const own = {
    layout: z.optional(z.enum(LAYOUTS)),
    namespace: z.optional(z.string()),
    images: anything,
    provider: anything,
  };
  const { faults, ...bound } = bindProps(construct, args, own, layout === "shared" ? "elsewhere" : "pods");
  if (!args.images)
    faults.push({
      construct,
      field: "images",
      problem: "is required",
      fix: "give the images of a HorizonImages, or { admin, brain }",
    });
  refuseAny(faults);

  const model = withoutSource(bound.model);
  const { namespace = model.id } = args;
  const { params } = standInValues(model);
  const deployment: Deployment = {
    model,
    layout,
    namespace,
    images: { admin: "-", brain: "-" },
    params,
    literal: String,
  };
  const objects = objectsOf(deployment);
  const verdict = checkKubernetes(deployment, objects);
  // The cluster may hold the others already.
  const ours = new Set(workloadsOf(objects).flatMap(({ secrets }) => secrets.map((name) => `secrets.${name}`)));
  const missing = missingValues(model, args).filter(({ field }) => field.startsWith("params.") || ours.has(field));
  refuseAny([...checkNamespace(construct, namespace), ...verdict.faults, ...missing]);
  const idle = {
    construct,
    field: "brains",
    problem: "no brain runs here",
    fix: "give a brain a BrainPod, or name it in brains",
  };
  return {
    deployment,
    objects,
    warnings: [...(model.brains.length === 0 ? [idle] : []), ...warningsOf(model), ...verdict.warnings],
  };
}
