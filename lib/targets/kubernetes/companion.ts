import { posix } from "node:path";
import type { EnvVar, PodSpec } from "kubernetes-types/core/v1";
import { digestOf } from "../../model/digest";
import type { BrainModel, PodModel } from "../../model/model";
import { adminPodProps } from "../../model/pod-schema";
import { CANARY_PORT, COMPANION_ID, companionSpec, keyNames, networkParams, portsOf } from "../container/companion";
import { companionEnvironment, paramVariables } from "../container/environment";
import { IMAGE } from "../container/image-paths";
import { LABELS, labelValueOf } from "../container/labels";
import { type Workload, type Deployment, metadataOf, unlessEmpty } from "./deployment";
import { COMPANION_CONTAINER, companionObjectName, COMPONENT_LABEL, serviceVariable } from "./names";
import { companionPolicy } from "./network";
import { PodSecrets } from "./secrets";
import { envOf, nonRoot, readyWhenPresent, RESTRICTED, serviceAccount, statefulSet } from "./workload";

const RESOURCES = { requests: { cpu: "10m", memory: "128Mi" }, limits: { memory: "512Mi" } };

/** The kubelet puts in the Service's address, so the brain needs no DNS, which would be a way out. */
export function companionEnv(brain: BrainModel): EnvVar[] {
  const variables = companionEnvironment(brain, `$(${serviceVariable(companionObjectName(brain.name))})`);
  return Object.entries(variables).map(([name, value]) => ({ name, value }));
}

/** The pod that runs a brain's proxy and gateway. A changed key does not roll it: it reads the new file. */
export function companionWorkload(deployment: Deployment, brain: BrainModel, pod: PodModel): Workload {
  const name = companionObjectName(brain.name);
  const ofBrain = { [LABELS.companion]: labelValueOf(brain.name) };
  const labels = { ...ofBrain, [COMPONENT_LABEL]: COMPANION_CONTAINER };
  const metadata = metadataOf(deployment, name, ofBrain);
  const [secrets, keys] = [new PodSecrets(name, pod.secretSources), keyNames(brain)];
  const told = companionSpec(deployment.model, brain, (key) => secrets.fileOf(key));
  // It goes where the brain can go. The brain's labels and annotations may bring an identity or a sidecar.
  const { nodeSelector, tolerations, affinity, imagePullSecrets, priorityClassName, suspended } = pod;
  const placement = { nodeSelector, tolerations, affinity, imagePullSecrets, priorityClassName, suspended };
  const spec: PodSpec = {
    securityContext: nonRoot(COMPANION_ID),
    containers: [
      {
        name: COMPANION_CONTAINER,
        image: deployment.images.brain,
        command: [IMAGE.command, "serve"],
        env: unlessEmpty(envOf(deployment, paramVariables(networkParams(brain)))),
        resources: RESOURCES,
        securityContext: RESTRICTED,
        ...readyWhenPresent(IMAGE.brainReady),
        volumeMounts: [
          { name: "managed", mountPath: IMAGE.managed, readOnly: true },
          { name: "temporary", mountPath: "/tmp" },
          ...keys.map((key) => secrets.mountOf(key)),
        ],
      },
    ],
    volumes: [
      { name: "managed", configMap: { name } },
      { name: "temporary", emptyDir: { medium: "Memory" } },
      ...keys.map((key) => secrets.volumeOf(key)),
    ],
  };
  const ports = [...portsOf(brain), CANARY_PORT].map((port) => ({ name: `tcp-${port}`, protocol: "TCP", port }));
  const annotations = { [LABELS.content]: digestOf(told).slice(0, 32) };
  const settings = { ...adminPodProps.parse({}), ...placement };
  return {
    name,
    labels: ofBrain,
    secrets: secrets.ownAmong(keys),
    pods: [spec],
    objects: [
      serviceAccount(metadata),
      { apiVersion: "v1", kind: "ConfigMap", metadata, data: { [posix.basename(IMAGE.companionSpec)]: told } },
      companionPolicy(deployment, name, brain),
      { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ipFamilies: ["IPv4"], ports } },
      statefulSet(deployment, { name, settings, labels, annotations, spec }, []),
    ],
  };
}
