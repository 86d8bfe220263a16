import { own } from "../../model/collections";
import { digestOf } from "../../model/digest";
import type { BrainModel, Model } from "../../model/model";
import { policiesOn } from "../../policy/tiers";
import { scopesOf } from "../../model/scopes";

/* A container proves what it was told. These say whether it was told the declaration that the user has now. */

export const shortDigest = (value: unknown): string => digestOf(JSON.stringify(value)).slice(0, 32);

export function brainDigest(model: Model, brain: BrainModel): string {
  const { root, posture, harnesses, teamFlags, graph, graphBinding } = model;
  const policy = [graph.tools, graphBinding.tools, policiesOn(model, brain), model.loadLine.enabled];
  const { pod, hostLabels, operators, sshKeys, protect, renamedFrom, ...told } = brain;
  const scopes = scopesOf(model, brain).map(({ instructions, models, teams }) => [instructions, models, teams]);
  return shortDigest([
    root,
    posture,
    harnesses,
    teamFlags,
    policy,
    scopes,
    own(model.templates, brain.template ?? ""),
    told,
  ]);
}

/** Of the declaration that an admin image holds. */
export function installDigest({
  source,
  forked,
  adminPod,
  loadLine: { commit, ...loadLine },
  ...model
}: Model): string {
  return shortDigest({ ...model, loadLine });
}
