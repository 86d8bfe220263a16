import { type Diagnostics, type Fault, faultAdder, label, podLabel, quoted } from "../../core/faults";
import { parse } from "../../core/parse";
import { defaultsOf } from "../../features/pods/defaults";
import { dnsLabel } from "../../features/pods/schema";
import { type GivenValues, placeholderValues } from "../../features/values/values";
import type { Model } from "../../model/model";
import type { Target } from "../../model/validate";
import { type ContainerLayout, LABELS, labelValueOf } from "../container/image-paths";
import { checkSharedClones } from "../docker/checks";
import { podOf } from "./brain-pod";
import { type Deployment, type KubernetesObject, podSpecsOf } from "./deployment";
import { foreignReferences, LONGEST_EXPRESSION } from "./isolation-policy";
import { type Objects, kubernetesObjects } from "./objects";
import { checkOutbound, checkSharedOutbound } from "./outbound-checks";
import { checkPatch } from "./patches";
import { checkInjected, checkPodProps, checkResources, podWarnings } from "./pod-checks";
import { checkProjectClaims, checkSources, countGrantHolders } from "./project-checks";
import { isOurReference, podReferences } from "./references";

export function checkNamespace(construct: string, { namespace, existingNamespace }: Deployment): Fault[] {
  const faults: Fault[] = [];
  parse(dnsLabel, namespace, construct, faults, "namespace");
  const problem = `${quoted(namespace)} is the cluster's own, and our policies would apply to all its pods`;
  if (namespace.startsWith("kube-") || (namespace === "default" && !existingNamespace))
    faults.push({ construct, field: "namespace", problem, fix: "name a namespace for this install alone" });
  return faults;
}

/** For checks that run before the images and params are known. */
export function standInDeployment(model: Model, layout: ContainerLayout, more: Partial<Deployment> = {}): Deployment {
  const { params } = placeholderValues(model);
  return { model, layout, namespace: "-", images: { admin: "-", brain: "-" }, params, literal: String, ...more };
}

export function kubernetesTarget(
  deployment: Deployment,
  objects: Objects = kubernetesObjects(deployment),
  values?: GivenValues,
): Target {
  const kind = deployment.layout === "shared" ? "shared" : "pods";
  return { kind, values, check: () => checkKubernetes(deployment, objects) };
}

function checkKubernetes(deployment: Deployment, objects: Objects): Diagnostics {
  const { model, layout } = deployment;
  const construct = label("HorizonInstall", model.id);
  const diagnostics: Diagnostics = { faults: [], warnings: [] };
  const { faults, warnings } = diagnostics;
  const defaults = defaultsOf(model);
  faults.push(
    ...(model.adminPod ? checkResources(construct, model.adminPod.resources, "adminPod.resources") : []),
    ...checkResources(construct, defaults.resources, "podDefaults.resources"),
    ...checkResources(construct, defaults.helperResources, "podDefaults.helperResources"),
    ...checkInjected(construct, "podDefaults.injectedMounts", defaults.injectedMounts, model.root),
    ...checkPatches(construct, model, objects),
  );
  if (layout === "shared") {
    faults.push(...checkSharedClones(model));
    checkSharedOutbound(model, warnings);
    return diagnostics;
  }
  faults.push(...checkAdmission(construct, objects), ...checkProjectClaims(model, warnings));
  const [holders, shared] = [countGrantHolders(model), exposedKeySources(objects)];
  model.brains.forEach((brain, index) => {
    const [addFault, workload] = [faultAdder(faults, podLabel(brain.name)), objects.brains[index]];
    faults.push(...(workload?.objects ?? []).flatMap((object) => checkSize(podLabel(brain.name), object)));
    faults.push(...checkPodProps(deployment, brain));
    checkSources(model, brain, holders, diagnostics);
    checkOutbound(model, brain, warnings);
    warnings.push(...podWarnings(model, brain));
    for (const reference of shared.get(workload?.needs) ?? []) {
      const problem = `${quoted(reference)} holds the key of an ApiGrant, and a brain's pod names it too`;
      addFault("secretSources", problem, "keep the key in one of its own");
    }
  });
  return diagnostics;
}

/** A patch that is wrong for one brain is wrong for all, so only its first objects are named. */
function checkPatches(construct: string, model: Model, { unpatched }: Objects): Fault[] {
  const brains = unpatched.size > 0 ? model.brains : [];
  const injected = new Map(brains.map((brain) => [labelValueOf(brain.name), podOf(model, brain).injectedMounts]));
  return [...unpatched]
    .flatMap(([after, before]) =>
      checkPatch(construct, before, after, injected.get(before.metadata.labels?.[LABELS.brain] ?? "") ?? []),
    )
    .slice(0, 10);
}

/** A ConfigMap holds 1 MiB, but `kubectl apply` keeps a copy of it in an annotation, and those hold 256 KiB. */
const LARGEST_OBJECT = 250 * 1024;

/** The size of the JSON that Go writes, which escapes each of these characters to six bytes. */
function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, "\\u0000"));
}

function checkSize(construct: string, object: KubernetesObject): Fault[] {
  const [size, { kind }] = [jsonBytes(object), object];
  if (size <= LARGEST_OBJECT) return [];
  const what =
    kind === "ConfigMap"
      ? "the instructions, the prompts and the files of its tools"
      : "its variables, grants and daemons";
  const problem = `${what} make a ${kind} of ${Math.ceil(size / 1024)} KiB, past the limit of ${LARGEST_OBJECT / 1024} KiB`;
  return [{ code: "limit", construct, field: "size", problem, fix: "move the bulk into a granted project" }];
}

function checkAdmission(construct: string, { own, brains, egressContainers }: Objects): Fault[] {
  const role = own.flatMap(({ objects }) => objects).find(({ kind }) => kind === "Role");
  const fits = foreignReferences([...brains, ...egressContainers]).length <= LONGEST_EXPRESSION - 1000;
  if (fits && jsonBytes(role ?? {}) <= LARGEST_OBJECT) return [];
  const problem = fits
    ? "they have more pods than the role of proofJob can list"
    : "their pods name more claims and secrets than one admission policy can list";
  return [{ code: "limit", construct, field: "brains", problem, fix: "split them between namespaces" }];
}

/**
 * For each egress pod, the Secrets and providers of its keys that a brain's pod names too. Admission allows them whole, so
 * that pod could read any key in them.
 */
function exposedKeySources({ brains, egressContainers }: Objects): Map<string | undefined, string[]> {
  if (egressContainers.length === 0) return new Map();
  const ofBrains = new Set(brains.flatMap(podSpecsOf).flatMap(podReferences));
  const isInReach = (reference: string): boolean => ofBrains.has(reference) && !isOurReference(reference);
  return new Map(egressContainers.map((one) => [one.name, podSpecsOf(one).flatMap(podReferences).filter(isInReach)]));
}
