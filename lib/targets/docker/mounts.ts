import { posix } from "node:path";
import { unique } from "../../model/collections";
import { digestOf } from "../../model/digest";
import { type BrainModel, handedSecretNames, type Model } from "../../model/model";
import { ancestorsOf, isWithin } from "../../model/paths";
import { usesNetwork } from "../../network/brain-network";
import { layoutOf, workspaceOf } from "../../posture/layout";
import { type ManagedFiles, managedFilesOf } from "../container/brain-spec";
import { companionSpec } from "../container/companion";
import { IMAGE } from "../container/image-paths";

export interface Mount {
  readonly target: string;
  readonly volume: string;
  readonly readOnly: boolean;
  /** Mounts only this one of the volume's managed files. */
  readonly file?: string;
}

/** A brain's root is read-only, so these are in memory. */
export const SCRATCH = ["/tmp", "/var/tmp"];

const writable = (volume: string, target: string): Mount => ({ volume, target, readOnly: false });

export const managedVolume = (brain: string): string => `managed-${brain}`;
/** No brain's name has a dash. */
export const companionName = (brain: string): string => `${brain}-egress`;
/** Its name on the brain's network. A brain's own name may be no valid host name. */
export const COMPANION_HOST = "horizon-aios-egress";
export const secretFileName = (secret: string): string => `secret-${secret}`;
const workspaceMount = (root: string, brain: string): Mount => writable(`workspace-${brain}`, workspaceOf(root, brain));

/** Frozen, since it names the volume, or the folder of a claim, that holds a project's files. */
export function projectStorageName(path: string): string {
  const name = posix.basename(path).replace(/[^\w.-]/g, "_");
  return `${name.slice(0, 40)}-${digestOf(path).slice(0, 8)}`;
}

const projectMount = (path: string): Mount => writable(`project-${projectStorageName(path)}`, path);

export function projectPaths({ projects, brains }: Model): string[] {
  return unique([...projects, ...brains.flatMap(({ grants }) => grants)].map(({ path }) => path)).sort();
}

export function writtenPaths({ brains }: Model): string[] {
  return unique(
    brains.flatMap(({ grants }) => grants.filter(({ access }) => access === "write").map(({ path }) => path)),
  );
}

/** The reconciler takes the whole root. Of the paths outside it, each outermost one gets a volume. */
export function sharedMounts(model: Model): Mount[] {
  const outside = new Set(projectPaths(model).filter((path) => !isWithin(path, model.root)));
  return [
    writable("install", model.root),
    writable("audit", layoutOf(model.root).logs),
    ...[...outside].filter((path) => !ancestorsOf(path).some((folder) => outside.has(folder))).map(projectMount),
  ];
}

export function adminMounts(model: Model): Mount[] {
  const { system, logs } = layoutOf(model.root);
  return [
    writable("system", system),
    writable("system", IMAGE.systemVolume),
    writable("audit", logs),
    ...projectPaths(model).map(projectMount),
    ...model.brains.flatMap(({ name }) => [
      workspaceMount(model.root, name),
      writable(managedVolume(name), `${IMAGE.managedVolumes}/${name}`),
    ]),
    ...model.brains
      .filter(usesNetwork)
      .map(({ name }) => companionName(name))
      .map((name) => writable(managedVolume(name), `${IMAGE.managedVolumes}/${name}`)),
  ];
}

/** What a companion's managed volume holds, beside the keys. */
export function companionFiles(model: Model, brain: BrainModel): Record<string, string> {
  const fileOf = (secret: string): string => `${IMAGE.managed}/${secretFileName(secret)}`;
  return { [posix.basename(IMAGE.companionSpec)]: companionSpec(model, brain, fileOf, COMPANION_HOST) };
}

/** Gives the mounts and managed files of each brain's own container. */
export function housingOf(model: Model): (brain: BrainModel) => ManagedFiles & { mounts: Mount[] } {
  // Each project path is a volume, so a grant also takes the volumes that lie inside it.
  const inside = new Map<string, string[]>();
  for (const path of projectPaths(model)) {
    for (const folder of [...ancestorsOf(path), path])
      inside
        .set(folder, inside.get(folder) ?? [])
        .get(folder)
        ?.push(path);
  }
  return (brain) => {
    // Grants are sorted, so the innermost decides.
    const access = new Map(
      brain.grants.flatMap(({ path, access }) => (inside.get(path) ?? []).map((one) => [one, access] as const)),
    );
    const volume = managedVolume(brain.name);
    const folders: Mount[] = [
      { volume: "system", target: layoutOf(model.root).system, readOnly: true },
      { volume, target: IMAGE.managed, readOnly: true },
      workspaceMount(model.root, brain.name),
      ...[...access].map(([path, access]) => ({ ...projectMount(path), readOnly: access === "read" })),
    ];
    const managed = managedFilesOf(model, brain, {
      mounts: [...folders.map(({ target }) => target), ...SCRATCH],
      injectedMounts: [],
      secretFiles: Object.fromEntries(
        handedSecretNames(brain).map((name) => [name, `${IMAGE.managed}/${secretFileName(name)}`]),
      ),
      projectFolders: [],
      supervises: true,
    });
    const files = Object.entries(managed.mounted).map(([target, file]) => ({ volume, target, file, readOnly: true }));
    return { ...managed, mounts: [...folders, ...files] };
  };
}
