import { sortedBy, unique } from "../model/collections";
import { label, taskLabel } from "../model/faults";
import type { HarnessName } from "../model/members";
import type { Model } from "../model/model";
import { HARNESSES } from "./harnesses";
import { controllerFolder, controllerInstaller } from "./long-task-installer";
import { binaryFolder, binaryInstaller, harnessFolder, type Installer } from "./programs";

export interface Program extends Installer {
  readonly folder: string;
  /** For messages. */
  readonly about: string;
  readonly title: string;
}

export function pinnedHarnesses({ id, harnesses }: Pick<Model, "id" | "harnesses">): Program[] {
  return Object.entries(harnesses).flatMap(([name, version]) => {
    const installer = version === undefined ? undefined : HARNESSES[name as HarnessName].installer?.(version);
    const about = label("HorizonInstall", id);
    return installer
      ? [{ ...installer, folder: harnessFolder(name, `${version}`), about, title: `${name} ${version}` }]
      : [];
  });
}

/** What a target downloads, each once. */
export function programsOf(model: Pick<Model, "id" | "harnesses" | "brains">): Program[] {
  const binaries = model.brains.flatMap((brain) =>
    Object.entries(brain.binaries).map(([name, binary]): Program => ({
      ...binaryInstaller(name, binary),
      folder: binaryFolder(name, binary),
      about: label("Brain", brain.name),
      title: `the binary ${name}`,
    })),
  );
  const controllers = model.brains.flatMap((brain) =>
    brain.jobs.flatMap(({ name, task }): Program[] =>
      task
        ? [
            {
              ...controllerInstaller(task),
              folder: controllerFolder(task),
              about: taskLabel(brain.name, name),
              title: `HorizonX ${task.source.ref.slice(0, 12)}`,
            },
          ]
        : [],
    ),
  );
  const byFolder = new Map(
    [...pinnedHarnesses(model), ...binaries, ...controllers].map((program) => [program.folder, program]),
  );
  return sortedBy(byFolder.values(), ({ folder }) => folder);
}

export function packagesOf({ brains }: Pick<Model, "brains">): string[] {
  return unique(brains.flatMap(({ packages }) => Object.keys(packages))).sort();
}
