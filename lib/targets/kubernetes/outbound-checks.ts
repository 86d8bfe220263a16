import { type Fault, label, podLabel, quoted } from "../../model/faults";
import { type BrainModel, type JobModel, type Model, webhooksOf } from "../../model/model";
import { reaches } from "../container/network-support";
import { type Complain, into } from "../container/verdict";
import { sourcesOf } from "./projects";

/* Warns of a pod that needs the network, and is not let out. */

const needsNetwork = (job: JobModel): boolean => job.prompt !== undefined || webhooksOf(job).length > 0;

function warnOffline(warn: Complain, field: string): void {
  warn(field, "is empty, so NetworkPolicy cuts off its clones, model and webhooks", 'allow them, as with ["internet"]');
}

export function checkWaysOut(model: Model, brain: BrainModel, warnings: Fault[]): void {
  const clones = sourcesOf(model, brain).flatMap(({ project }) => project ?? []);
  for (const { id, git } of brain.egress ? clones : []) {
    if (git !== undefined && !reaches(brain, git))
      into(warnings, label("Brain", brain.name))(
        "egress",
        `the pod clones ${quoted(id)} itself, and no entry lets it`,
        "add its host and clone by https, or add its address",
      );
  }
  if (brain.egress || brain.pod?.outbound.length) return;
  // A model behind a gateway needs no other way out.
  const jobs = brain.jobs.filter((job) => brain.apis.length === 0 || webhooksOf(job).length > 0);
  if (clones.length > 0 || jobs.some(needsNetwork)) warnOffline(into(warnings, podLabel(brain.name)), "outbound");
}

export function checkSharedWayOut({ id, adminPod, brains, projects }: Model, warnings: Fault[]): void {
  if (adminPod?.outbound.length) return;
  if (projects.some(({ git }) => git) || brains.some(({ jobs }) => jobs.some(needsNetwork)))
    warnOffline(into(warnings, label("HorizonInstall", id)), "adminPod.outbound");
}
