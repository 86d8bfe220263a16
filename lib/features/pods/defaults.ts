import { unique, withoutUndefined } from "../../core/collections";
import type { JobModel, Model } from "../../model/model";
import { parseThousandths } from "./quantity";
import { podDefaultsProps, type PodSettings, type Resources } from "./schema";

const NONE = podDefaultsProps.parse({});
const MEBIBYTE = 1000n * 1024n * 1024n;

export const defaultsOf = ({ podDefaults = NONE }: Pick<Model, "podDefaults">): typeof NONE => podDefaults;

export const exceeds = (amount: string, limit: string): boolean =>
  (parseThousandths(amount) ?? 0n) > (parseThousandths(limit) ?? 0n);

/** Each layer overrides those before it. Where an earlier request and a later limit conflict, or the reverse, the later wins. */
export function layeredResources(...layers: readonly Resources[]): Resources {
  const result = { requests: {}, limits: {} } as Record<keyof Resources, Record<string, string>>;
  for (const { requests, limits } of layers) {
    Object.assign(result.requests, requests);
    Object.assign(result.limits, limits);
    for (const [name, limit] of Object.entries(result.limits)) {
      const request = result.requests[name];
      if (request === undefined || !exceeds(request, limit)) continue;
      if (Object.hasOwn(requests, name)) result.limits[name] = request;
      else result.requests[name] = limit;
    }
  }
  return result;
}

/** A pod's settings over the install's. Maps and lists are merged; `resources` are layered for each container. */
export function withDefaults<Settings extends PodSettings>(model: Model, pod: Settings): Settings {
  const { storageClass, runtimeClassName, priorityClassName, affinity, ...defaults } = defaultsOf(model);
  return {
    storageClass,
    runtimeClassName,
    priorityClassName,
    affinity,
    ...withoutUndefined(pod),
    labels: { ...defaults.labels, ...pod.labels },
    annotations: { ...defaults.annotations, ...pod.annotations },
    nodeSelector: { ...defaults.nodeSelector, ...pod.nodeSelector },
    tolerations: [...defaults.tolerations, ...pod.tolerations],
    imagePullSecrets: unique([...defaults.imagePullSecrets, ...pod.imagePullSecrets]),
  };
}

/** The model holds every job's memory, so only its props as `given` tell whether the install's default applies. */
export function withDefaultMemory(job: JobModel, given: unknown, install: Pick<Model, "podDefaults">): JobModel {
  const limit = parseThousandths(defaultsOf(install).resources.limits.memory ?? "");
  if (limit === undefined || (given as Partial<JobModel>).resources?.memory !== undefined) return job;
  return { ...job, resources: { ...job.resources, memory: `${limit / MEBIBYTE}M` } };
}
