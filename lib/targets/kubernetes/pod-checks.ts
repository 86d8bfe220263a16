import { own, unique } from "../../model/collections";
import { quoted } from "../../model/faults";
import type { BrainModel, PodModel } from "../../model/model";
import { isWithin } from "../../model/paths";
import type { PodSettings } from "../../model/pod-schema";
import { keyNames } from "../container/companion";
import { IMAGE } from "../container/image-paths";
import type { Complain } from "../container/verdict";
import { SCRATCH } from "../docker/mounts";
import { referencesOf } from "./admission";
import { BrainPodSpecs, OUR_VOLUMES, PREPARE } from "./brain-pod";
import type { Deployment } from "./deployment";
import { isOurName, MAIN_CONTAINER } from "./names";
import { exceeds } from "./workload";

/** What of a `BrainPod` its schema cannot judge alone. */
export function checkPodProps(deployment: Deployment, brain: BrainModel, complain: Complain): void {
  const { pod } = brain;
  if (!pod) return;
  checkResources(pod, complain);
  if (brain.egress && pod.outbound.length > 0)
    complain("outbound", "would be a way around the brain's egress", "remove it, and name the destinations in egress");
  checkNames(pod, complain);
  checkMounts(pod, deployment.model.root, complain);
  checkReferences(pod, complain);
  const used = [...new BrainPodSpecs(deployment, brain).secretNames(), ...keyNames(brain)];
  for (const name of Object.keys(pod.secretSources).filter((one) => !used.includes(one))) {
    complain(`secretSources.${name}`, "is no secret of this brain", "correct the name, or remove it");
  }
  for (const field of ["annotations", "serviceAccountAnnotations"] as const) {
    for (const value of Object.values(pod[field])) {
      if (typeof value === "object" && own(deployment.params, value.param) === undefined)
        complain(field, `the param ${quoted(value.param)} has no value`, "give it in the file of --params");
    }
  }
}

export function checkResources({ resources: { requests, limits } }: PodSettings, complain: Complain): void {
  for (const [name, amount] of Object.entries(requests)) {
    const limit = own(limits, name);
    if (amount && limit && exceeds(amount, limit))
      complain(`resources.requests.${name}`, `${amount} is more than the limit of ${limit}`, "raise the limit");
  }
}

function checkNames(pod: PodModel, complain: Complain): void {
  const volumes = pod.volumes.map(({ name }) => name);
  for (const [field, names, isOurs] of [
    ["volumes", volumes, (name: string) => OUR_VOLUMES.test(name)],
    [
      "sidecars",
      pod.sidecars.map(({ name }) => name),
      (name: string) => [MAIN_CONTAINER, PREPARE.name].includes(name) || /^job(-|$)/.test(name),
    ],
  ] as const) {
    for (const name of names.filter((one, index) => isOurs(one) || names.indexOf(one) < index))
      complain(field, `the name ${quoted(name)} is taken`, "choose another");
  }
}

function checkMounts(pod: PodModel, root: string, complain: Complain): void {
  for (const { name } of [...pod.volumeMounts, ...pod.sidecars.flatMap(({ volumeMounts }) => volumeMounts ?? [])]) {
    if (!pod.volumes.some((volume) => volume.name === name))
      complain("volumeMounts", `${quoted(name)} is not one of its volumes`, "declare it in volumes");
  }
  const guarded = [root, IMAGE.managed, IMAGE.programs];
  for (const [field, paths] of Object.entries({
    volumeMounts: pod.volumeMounts.map(({ mountPath }) => mountPath),
    injectedMounts: pod.injectedMounts,
  })) {
    for (const path of paths.filter((one) =>
      guarded.some((folder) => isWithin(one, folder) || isWithin(folder, one)),
    )) {
      complain(
        field,
        `${quoted(path)} covers the install's own files`,
        "mount it elsewhere; a project takes a ProjectGrant and claims",
      );
    }
  }
  for (const { mountPath } of pod.volumeMounts.filter((mount) => SCRATCH.includes(mount.mountPath))) {
    complain("volumeMounts", `${quoted(mountPath)} is mounted already`, "mount it elsewhere");
  }
}

function checkReferences(pod: PodModel, complain: Complain): void {
  for (const claim of Object.values(pod.claims).filter((one, index, all) => all.indexOf(one) < index)) {
    complain(
      "claims",
      `${quoted(claim)} holds two projects, which would be the same files`,
      "name it for the folder above both",
    );
  }
  const named = [
    ...referencesOf({ volumes: pod.volumes, containers: pod.sidecars }).map((one) => one.split("/")[1] ?? ""),
    ...Object.values(pod.claims),
    ...Object.values(pod.secretSources).flatMap((source) => ("secretKeyRef" in source ? source.secretKeyRef.name : [])),
  ];
  for (const name of unique(named).filter(isOurName)) {
    complain(
      "props",
      `${quoted(name)} is the name of a brain's or the admin pod's own object`,
      "name an object of yours",
    );
  }
}
