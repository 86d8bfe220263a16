import { grantLabel, podLabel, quoted } from "../../model/faults";
import type { BrainModel, Model } from "../../model/model";
import { ancestorsOf, isBelow, isWithin } from "../../model/paths";
import { into, type Verdict } from "../container/verdict";
import { claimsOf, isWritten, sourcesOf } from "./projects";

/** By path, how many brains are granted it. */
export function holdersOf({ brains }: Model): Map<string, number> {
  const holders = new Map<string, number>();
  for (const { path } of brains.flatMap(({ grants }) => grants)) holders.set(path, (holders.get(path) ?? 0) + 1);
  return holders;
}

/** Where a pod's grants would not hold the files that they do on a host. */
export function checkSources(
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
}
