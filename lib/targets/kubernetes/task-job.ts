import type { JobSpec } from "kubernetes-types/batch/v1";
import { shortDigest } from "../container/digests";
import { TASK_FAILED } from "../container/image-paths";
import { type Deployment, type KubernetesObject, metadataOf } from "./deployment";
import { type PodParts, podTemplate } from "./workload";

const MOST_LOST_PODS = 10;

/** A long task's Job. The brain could change its keeper's clock here, but not `deadline`. */
export function taskJob(deployment: Deployment, name: string, deadline: number, pod: PodParts): KubernetesObject {
  const spec: JobSpec = {
    suspend: pod.settings.suspended,
    backoffLimit: MOST_LOST_PODS,
    activeDeadlineSeconds: deadline,
    podFailurePolicy: {
      rules: [
        { action: "FailJob", onExitCodes: { containerName: "job", operator: "In", values: [TASK_FAILED] } },
        { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
      ],
    },
    template: podTemplate(deployment, pod),
  };
  return { apiVersion: "batch/v1", kind: "Job", metadata: metadataOf(deployment, name, pod.labels), spec };
}

/** kubectl cannot change a Job's pod, so another pod is another Job. It finds the same run on the claim. */
export function replaceable(object: KubernetesObject): KubernetesObject {
  if (object.kind !== "Job") return object;
  const name = `${object.metadata.name}-${shortDigest((object.spec as JobSpec).template).slice(0, 8)}`;
  return { ...object, metadata: { ...object.metadata, name } };
}
