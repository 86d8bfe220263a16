import { own, unique } from "../../model/collections";
import { type Fault, grantLabel, label, podLabel, quoted } from "../../model/faults";
import { type BrainModel, type Model, webhooksOf } from "../../model/model";
import { parse } from "../../model/parse";
import { ancestorsOf, isBelow, isWithin } from "../../model/paths";
import { dnsLabel, type PodSettings } from "../../model/pod-schema";
import { standInValues } from "../../model/values";
import { keyNames } from "../container/companion";
import { IMAGE } from "../container/image-paths";
import { reaches } from "../container/network-support";
import { checkSupport } from "../container/support";
import type { Verdict } from "../container/verdict";
import { checkSharedClones } from "../docker/checks";
import { SCRATCH } from "../docker/mounts";
import { foreignReferences, LONGEST_EXPRESSION, referencesOf } from "./admission";
import { type Objects, objectsOf } from "./objects";
import type { Workload, Deployment } from "./deployment";
import { BrainPodSpecs, OUR_VOLUMES, PREPARE } from "./brain-pod";
import { MAIN_CONTAINER, OUR_NAMES } from "./names";
import { claimsOf, isWritten, sourcesOf } from "./projects";
import { exceeds } from "./workload";

/** A ConfigMap holds 1 MiB, but `kubectl apply` keeps a copy of it in an annotation, and those hold 256 KiB. */
const LARGEST_OBJECT = 250 * 1024;

type Complain = (field: string, problem: string, fix: string) => void;
const into =
  (list: Fault[], construct: string): Complain =>
  (field, problem, fix) =>
    void list.push({ construct, field, problem, fix });

export function checkNamespace(construct: string, namespace: string): Fault[] {
  const faults: Fault[] = [];
  parse(dnsLabel, namespace, construct, faults, "namespace");
  if (/^(default|kube-.*)$/.test(namespace)) {
    into(faults, construct)(
      "namespace",
      `${quoted(namespace)} is the cluster's own, and our policies would cut off all its pods`,
      "name a namespace for this install alone",
    );
  }
  return faults;
}

/** What can be said of the brains that have a `BrainPod`, before any binding. */
export function checkPods(model: Model): Verdict {
  if (model.brains.length === 0) return { faults: [], warnings: [] };
  const { params } = standInValues(model);
  const deployment: Deployment = {
    model,
    layout: "per-brain",
    namespace: "-",
    images: { admin: "-", brain: "-" },
    params,
    literal: String,
  };
  return checkKubernetes(deployment, objectsOf(deployment));
}

export function checkKubernetes(deployment: Deployment, { brains, companions }: Objects): Verdict {
  const { model, layout } = deployment;
  const construct = label("HorizonInstall", model.id);
  const verdict = checkSupport(model, layout === "shared" ? "shared" : "pods");
  const { faults, warnings } = verdict;
  if (model.adminPod)
    checkResources(model.adminPod, (field, ...rest) => into(faults, construct)(`adminPod.${field}`, ...rest));
  if (layout === "shared") {
    faults.push(...checkSharedClones(model));
    if (
      !model.adminPod?.outbound.length &&
      needsNetwork(
        model.brains,
        model.projects.some(({ git }) => git),
      )
    )
      warnOffline(into(warnings, construct), "adminPod.outbound");
    return verdict;
  }
  if (foreignReferences([...brains, ...companions]).length > LONGEST_EXPRESSION - 1000) {
    into(faults, construct)(
      "brains",
      "their pods name more claims and secrets than one admission policy can list",
      "split them between namespaces",
    );
  }
  const holders = new Map<string, number>();
  for (const path of model.brains.flatMap(({ grants }) => grants.map(({ path }) => path)))
    holders.set(path, (holders.get(path) ?? 0) + 1);
  model.brains.forEach((brain, index) => {
    const complain = into(faults, podLabel(brain.name));
    checkSize(brains[index], complain);
    checkPod(deployment, brain, complain);
    checkSources(model, brain, holders, verdict);
    checkKeys(
      companions.find(({ name }) => name === brains[index]?.needs),
      brains,
      complain,
    );
  });
  return verdict;
}

/** Admission goes by whole Secrets and providers, so a pod that may name one could take any key of it. */
function checkKeys(companion: Workload | undefined, brains: readonly Workload[], complain: Complain): void {
  const held =
    companion?.pods.flatMap(referencesOf).filter((one) => !new RegExp(OUR_NAMES).test(one.split("/")[1] ?? "")) ?? [];
  for (const reference of held.filter((one) => brains.some(({ pods }) => pods.flatMap(referencesOf).includes(one))))
    complain(
      "secretSources",
      `${quoted(reference)} holds the key of an ApiGrant, and a brain's pod names it too`,
      "keep the key in one of its own",
    );
}

/** As Go writes it, with six bytes for each of these characters. */
function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, "\\u0000"));
}

function checkSize(workload: Workload | undefined, complain: Complain): void {
  for (const { kind, size } of workload?.objects.map((object) => ({ kind: object.kind, size: jsonBytes(object) })) ??
    []) {
    if (size <= LARGEST_OBJECT) continue;
    const what =
      kind === "ConfigMap"
        ? "the instructions, the prompts and the files of its tools"
        : "its variables, grants and daemons";
    complain(
      "size",
      `${what} make a ${kind} of ${Math.ceil(size / 1024)} KiB, past the limit of ${LARGEST_OBJECT / 1024} KiB`,
      "move the bulk into a granted project",
    );
  }
}

function checkResources({ resources: { requests, limits } }: PodSettings, complain: Complain): void {
  for (const [name, amount] of Object.entries(requests)) {
    const limit = own(limits, name);
    if (amount && limit && exceeds(amount, limit))
      complain(`resources.requests.${name}`, `${amount} is more than the limit of ${limit}`, "raise the limit");
  }
}

function checkPod(deployment: Deployment, brain: BrainModel, complain: Complain): void {
  const { pod } = brain;
  if (!pod) return;
  checkResources(pod, complain);
  if (brain.egress && pod.outbound.length > 0)
    complain("outbound", "would be a way around the brain's egress", "remove it, and name the destinations in egress");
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
  for (const { name } of [...pod.volumeMounts, ...pod.sidecars.flatMap(({ volumeMounts }) => volumeMounts ?? [])]) {
    if (!volumes.includes(name))
      complain("volumeMounts", `${quoted(name)} is not one of its volumes`, "declare it in volumes");
  }
  const guarded = [deployment.model.root, IMAGE.managed, IMAGE.programs];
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
  for (const name of unique(named).filter((one) => new RegExp(OUR_NAMES).test(one))) {
    complain(
      "props",
      `${quoted(name)} is the name of a brain's or the admin pod's own object`,
      "name an object of yours",
    );
  }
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

function checkSources(
  model: Model,
  brain: BrainModel,
  holders: ReadonlyMap<string, number>,
  { faults, warnings }: Verdict,
): void {
  const sources = sourcesOf(model, brain);
  const claims = claimsOf(model, brain);
  for (const path of [...claims.keys()].filter((one) => !sources.some((source) => source.path === one))) {
    into(faults, podLabel(brain.name))(
      "claims",
      `${quoted(path)} holds none of this brain's grants`,
      "name a project as its ProjectGrant does",
    );
  }
  for (const source of sources.filter(({ claim }) => claim === undefined)) {
    const warn = into(warnings, grantLabel(brain.name, source.grants[0]?.id ?? ""));
    const fix = "name a claim for it in the BrainPod's claims";
    const others = source.grants.some(
      ({ path }) =>
        (holders.get(path) ?? 0) > 1 ||
        ancestorsOf(path).some((one) => holders.has(one) && !isWithin(one, source.path)),
    );
    if (!source.project && !isWritten(source))
      warn("path", "nothing fills it, so the pod gets an empty folder", `${fix}, or declare a Project with git`);
    else if (isWritten(source) && others)
      warn("path", "the pod gets a copy of its own, so other brains do not see its changes", fix);
    for (const inner of model.projects.filter(
      ({ git, path }) => git && isBelow(path, source.path) && !sources.some((one) => one.path === path),
    )) {
      warn("path", `the repository ${quoted(inner.id)} inside it is not cloned`, "grant that project too");
    }
  }
  for (const { id, git } of brain.egress ? sources.flatMap(({ project }) => project ?? []) : []) {
    if (git !== undefined && !reaches(brain, git))
      into(warnings, label("Brain", brain.name))(
        "egress",
        `the pod clones ${quoted(id)} itself, and no entry lets it`,
        "add its host and clone by https, or add its address",
      );
  }
  // A model behind a gateway needs no other way out.
  const jobs = brain.jobs.filter((job) => brain.apis.length === 0 || webhooksOf(job).length > 0);
  if (
    !brain.egress &&
    !brain.pod?.outbound.length &&
    needsNetwork(
      [{ ...brain, jobs }],
      sources.some(({ project }) => project),
    )
  )
    warnOffline(into(warnings, podLabel(brain.name)), "outbound");
}

function needsNetwork(brains: readonly BrainModel[], clones: boolean): boolean {
  return (
    clones || brains.some(({ jobs }) => jobs.some((job) => job.prompt !== undefined || webhooksOf(job).length > 0))
  );
}

function warnOffline(warn: Complain, field: string): void {
  warn(field, "is empty, so NetworkPolicy cuts off its clones, model and webhooks", 'allow them, as with ["internet"]');
}
