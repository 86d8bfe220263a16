import { digestOf } from "../../model/digest";
import type { BrainModel, Model } from "../../model/model";
import { uidOfBrain } from "../../model/uid";

/* A container proves what it was told. These say whether it was told the declaration that the user has now. */

const short = (value: unknown): string => digestOf(JSON.stringify(value)).slice(0, 32);

export function brainDigest({ root, instructions, posture }: Model, brain: BrainModel): string {
  const { name, role, harness, env, secrets, grants, jobs } = brain;
  return short([root, instructions, posture, name, uidOfBrain(brain), role, harness, env, secrets, grants, jobs]);
}

/** Of the shared layout, where the image holds the whole declaration. */
export function installDigest({ source, adminPod, ...model }: Model): string {
  return short(model);
}
