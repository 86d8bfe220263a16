import { type Fault, label, podLabel, quoted } from "../../model/faults";
import type { Model } from "../../model/model";
import { parse } from "../../model/parse";
import { dnsLabel } from "../../model/pod-schema";
import { standInValues } from "../../model/values";
import { checkSupport } from "../container/support";
import { into, type Verdict } from "../container/verdict";
import { checkSharedClones } from "../docker/checks";
import type { Deployment } from "./deployment";
import { checkAdmission, checkSize, keysInReach } from "./object-checks";
import { type Objects, objectsOf } from "./objects";
import { checkSharedWayOut, checkWaysOut } from "./outbound-checks";
import { checkPodProps, checkResources } from "./pod-checks";
import { checkSources, holdersOf } from "./project-checks";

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

export function checkKubernetes(deployment: Deployment, objects: Objects): Verdict {
  const { model, layout } = deployment;
  const construct = label("HorizonInstall", model.id);
  const verdict = checkSupport(model, layout === "shared" ? "shared" : "pods");
  const { faults, warnings } = verdict;
  if (model.adminPod)
    checkResources(model.adminPod, (field, ...rest) => into(faults, construct)(`adminPod.${field}`, ...rest));
  if (layout === "shared") {
    faults.push(...checkSharedClones(model));
    checkSharedWayOut(model, warnings);
    return verdict;
  }
  checkAdmission(objects, into(faults, construct));
  const [holders, shared] = [holdersOf(model), keysInReach(objects)];
  model.brains.forEach((brain, index) => {
    const [complain, workload] = [into(faults, podLabel(brain.name)), objects.brains[index]];
    if (workload) checkSize(workload, complain);
    checkPodProps(deployment, brain, complain);
    checkSources(model, brain, holders, verdict);
    checkWaysOut(model, brain, warnings);
    for (const reference of shared.get(workload?.needs) ?? [])
      complain(
        "secretSources",
        `${quoted(reference)} holds the key of an ApiGrant, and a brain's pod names it too`,
        "keep the key in one of its own",
      );
  });
  return verdict;
}
