import { type Fault, label, quoted } from "../../model/faults";
import type { Model } from "../../model/model";
import { ancestorsOf, isWithin } from "../../model/paths";
import type { ContainerLayout } from "../container/image-paths";
import { checkSupport } from "../container/support";
import type { Verdict } from "../container/verdict";
import { projectPaths, sharedMounts, writtenPaths } from "./mounts";

/** Docker's default address pools hold 31 networks, and it has some of its own. */
const DEFAULT_NETWORKS = 28;

export function checkDocker(model: Model, layout: ContainerLayout): Verdict {
  const verdict = checkSupport(model, layout === "shared" ? "shared" : "containers");
  verdict.faults.push(...(layout === "shared" ? checkSharedClones(model) : checkNesting(model)));
  if (layout === "per-brain" && model.brains.length > DEFAULT_NETWORKS) {
    verdict.warnings.push({
      construct: label("HorizonInstall", model.id),
      field: "brains",
      problem: `${model.brains.length} networks are more than Docker's default address pools hold`,
      fix: "give the daemon smaller default-address-pools",
    });
  }
  return verdict;
}

/** Each project path is a volume, so one that came or went inside a written one would hide the work that is there. */
function checkNesting(model: Model): Fault[] {
  const written = new Set(writtenPaths(model));
  return projectPaths(model).flatMap((path) =>
    ancestorsOf(path)
      .filter((outer) => written.has(outer))
      .map((outer) => ({
        construct: label("Project", path),
        field: "path",
        problem: `lies in ${quoted(outer)}, which a brain writes, and its own volume would hide the files there`,
        fix: "grant the outer folder, move this one out of it, or use the shared layout",
      })),
  );
}

/** The reconciler puts a clone in place of its folder, which a mount point does not allow. */
export function checkSharedClones(model: Model): Fault[] {
  const mountPoints = new Set(sharedMounts(model).map(({ target }) => target));
  return model.projects
    .filter(({ git, path }) => git !== undefined && !isWithin(path, model.root) && mountPoints.has(path))
    .map(({ id, path }) => ({
      construct: label("Project", id),
      field: "git",
      problem: `${quoted(path)} is a volume in the shared layout, and takes no clone`,
      fix: "name a folder under projects/, or also declare the folder above it as a Project",
    }));
}

/** By field. They enter a Dockerfile and a Compose file as they are. */
export function checkImageNames(construct: string, names: Readonly<Record<string, string | undefined>>): Fault[] {
  return Object.entries(names)
    .filter(([, name]) => name !== undefined && !/^[a-z0-9][\w.:/@-]{0,500}$/.test(name))
    .map(([field, name = ""]) => ({
      construct,
      field,
      problem: `${quoted(name)} is not an image's name`,
      fix: "write it as REPOSITORY:TAG or REPOSITORY@DIGEST",
    }));
}
