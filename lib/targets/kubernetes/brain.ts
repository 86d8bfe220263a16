import type { CronJobSpec } from "kubernetes-types/batch/v1";
import type { PodSpec } from "kubernetes-types/core/v1";
import type { BrainModel, JobModel } from "../../model/model";
import { usesNetwork } from "../../network/brain-network";
import { LOAD_LINE_FILE } from "../../posture/layout";
import { shortDigest } from "../container/digests";
import { LABELS, labelValueOf } from "../container/labels";
import { BrainPodSpecs } from "./brain-pod";
import { configMapData } from "./config-map";
import {
  type Deployment,
  type KubernetesObject,
  metadataOf,
  resolveAll,
  unlessEmpty,
  type Workload,
} from "./deployment";
import { claimName, companionObjectName, COMPONENT_LABEL, jobObjectName, MAIN_CONTAINER, WORKSPACE } from "./names";
import { outboundPolicy, rulesOfBrain } from "./network";
import { taskJob } from "./task-job";
import { type PodParts, podTemplate, serviceAccount, statefulSet } from "./workload";

export const SECRET_VERSION = "horizon.aios/secret-version";
/** How late a run may start, unless it catches up. */
const LATEST_START_SECONDS = 300;
/** For scheduling, pulling and cloning, which the job's own timeout leaves out. */
const START_ALLOWANCE_SECONDS = 1800;
/** A CronJob needs one, even if it is only ever started by hand. */
const UNUSED_SCHEDULE = "0 0 1 1 *";

export function brainWorkload(deployment: Deployment, brain: BrainModel): Workload {
  const specs = new BrainPodSpecs(deployment, brain);
  const { name, pod: settings } = specs;
  const ofBrain = { [LABELS.brain]: labelValueOf(brain.name) };
  const metadata = metadataOf(deployment, name, ofBrain);
  const daemons = brain.jobs.filter(({ timing }) => timing.restarts);
  const managed = specs.managedFiles();

  const { kit, ...single } = specs.managedFiles(daemons);

  const main: PodParts = {
    name,
    settings,
    labels: { ...ofBrain, [COMPONENT_LABEL]: "brain" },
    annotations: {
      // Single files are mounted once and never refreshed. Neither jobs with their own pods nor a new commit roll this one.
      [LABELS.content]: shortDigest({ ...single, kit: kit.filter(({ path }) => !path.endsWith(`/${LOAD_LINE_FILE}`)) }),
      [SECRET_VERSION]: deployment.secretVersion?.(name),
      "kubectl.kubernetes.io/default-container": MAIN_CONTAINER,
    },
    spec: specs.ofBrain(daemons, managed),
  };
  const jobs = brain.jobs
    .filter(({ timing }) => !timing.restarts)
    .map((job) => ({ job, spec: besideBrain(specs.ofJob(job, managed, claimName(WORKSPACE, name)), main) }));

  return {
    name,
    labels: ofBrain,
    needs: usesNetwork(brain) ? companionObjectName(brain.name) : undefined,
    secrets: specs.secrets.ownAmong(specs.secretNames()),
    pods: [main.spec, ...jobs.map(({ spec }) => spec)],
    objects: [
      serviceAccount({
        ...metadata,
        annotations: unlessEmpty(resolveAll(deployment, settings.serviceAccountAnnotations)),
      }),
      { apiVersion: "v1", kind: "ConfigMap", metadata, ...configMapData(managed) },
      outboundPolicy(deployment, name, ofBrain, settings, rulesOfBrain(brain)),
      statefulSet(deployment, main, [WORKSPACE]),
      ...jobs.map(({ job, spec }) => {
        const labels = { ...ofBrain, [COMPONENT_LABEL]: "job", [LABELS.job]: labelValueOf(job.name) };
        // A long task's pod would keep a rotated key for as long as it runs.
        const annotations = job.task ? { [SECRET_VERSION]: deployment.secretVersion?.(name) } : {};
        const [jobName, pod] = [jobObjectName(brain.name, job.name), { name, settings, labels, annotations, spec }];
        return job.task
          ? taskJob(deployment, jobName, deadlineOf(job.timing), pod)
          : cronJob(deployment, jobName, job, pod);
      }),
    ],
  };
}

/** A ReadWriteOnce claim can be shared by pods on one node. That node already meets the brain's own affinity. */
function besideBrain(spec: PodSpec, { labels }: PodParts): PodSpec {
  const sameNode = { labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" };
  return { ...spec, affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [sameNode] } } };
}

function deadlineOf({ timeoutSeconds = 0, jitterSeconds }: JobModel["timing"]): number {
  return Math.ceil(timeoutSeconds + jitterSeconds) + START_ALLOWANCE_SECONDS;
}

function cronJob(
  deployment: Deployment,
  name: string,
  { timing, timeZone, catchUp }: JobModel,
  pod: PodParts,
): KubernetesObject {
  const spec: CronJobSpec = {
    schedule: timing.cron ?? UNUSED_SCHEDULE,
    timeZone,
    suspend: pod.settings.suspended || timing.cron === undefined,
    concurrencyPolicy: "Forbid",
    startingDeadlineSeconds: catchUp ? undefined : LATEST_START_SECONDS,
    jobTemplate: {
      metadata: { labels: metadataOf(deployment, name, pod.labels).labels },
      spec: {
        backoffLimit: 0,
        activeDeadlineSeconds: deadlineOf(timing),
        template: podTemplate(deployment, pod),
      },
    },
  };
  return { apiVersion: "batch/v1", kind: "CronJob", metadata: metadataOf(deployment, name, pod.labels), spec };
}
