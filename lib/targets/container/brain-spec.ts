import { posix } from "node:path";
import { digestOf } from "../../model/digest";
import type { BrainModel, JobModel, Model, ProjectModel } from "../../model/model";
import { BRAINS_GID, uidOfBrain } from "../../model/uid";
import { BRAND, LOAD_LINE_FILE, MANAGED_GITCONFIG, PROVISION_RECORD, workspaceOf } from "../../posture/layout";
import type { Rule } from "../../posture/rules";
import { managedGitconfig } from "../../workspace/git";
import type { KitFile } from "../../workspace/harnesses/harness";
import { instructionFiles } from "../../workspace/instructions";
import { filesBelow, kitFiles } from "../../workspace/kit";
import { KIT } from "../../workspace/kit-paths";
import { isJudged, loadLineOf } from "../../workspace/load-line";
import { provisionRecord } from "../../workspace/records";
import { programsOf } from "../../workspace/software";
import { renderLauncher } from "../host/render/launcher";
import { rulesForBrains } from "./brain-rights";
import { type CompanionLink, linkOf } from "./companion";
import { brainDigest } from "./digests";
import { IMAGE, SPEC_VERSION } from "./image-paths";

/** A job without its prompt or command, which are in its launcher. */
export type JobSpec = Omit<JobModel, "prompt" | "command">;

/** A folder that the pod's first container makes, and may clone into, before the brain can reach it. */
export interface ProjectFolder {
  readonly folder: string;
  readonly project?: ProjectModel;
}

/** What a target decides about a brain's container. */
export interface Housing {
  /** Every mount point in the container, but the managed files'. */
  readonly mounts: readonly string[];
  /** Folders below which the cluster mounts what it likes. */
  readonly injectedMounts: readonly string[];
  /** By secret name, its file. */
  readonly secretFiles: Readonly<Record<string, string>>;
  readonly projectFolders: readonly ProjectFolder[];
  /** Whether the container runs the brain's schedules and daemons itself. */
  readonly supervises: boolean;
  readonly command?: readonly string[];
}

/** All that a brain's own container is told. It names no other brain. */
export interface BrainSpec extends Housing {
  readonly version: typeof SPEC_VERSION;
  readonly install: Pick<Model, "id" | "root">;
  readonly rules: readonly Rule[];
  readonly uid: number;
  readonly digest: string;
  readonly brain: Pick<BrainModel, "name" | "harness" | "secrets" | "grants"> & { readonly jobs: readonly JobSpec[] };
  /** By path, the digest of each file that is mounted on its own. */
  readonly managed: Readonly<Record<string, string>>;
  /** The folders of the pinned programs that the image must hold. */
  readonly programs: readonly string[];
  readonly companion?: CompanionLink;
  /** The jobs that must quote the load line. Absent where there is none. */
  readonly judged?: readonly string[];
}

export interface ManagedFiles {
  /** By name, what the managed folder holds. */
  readonly files: Readonly<Record<string, string>>;
  /** By path in the container, the name of the file that is mounted there. */
  readonly mounted: Readonly<Record<string, string>>;
  /** The rest of the managed folder, with paths relative to it. */
  readonly kit: readonly KitFile[];
}

export function launcherName(job?: string): string {
  return job === undefined ? "launcher.sh" : `launcher-${job}.sh`;
}

/** The same bytes for the same declaration, so a container has no date of provisioning. */
const PROVENANCE = { provisionedAt: new Date(0).toISOString(), provisionedBy: "horizon-iac", brainsGroup: "brains" };

function mountedContents(model: Model, brain: BrainModel): [path: string, content: string][] {
  const [{ name }, uid, workspace] = [brain, uidOfBrain(brain), workspaceOf(model.root, brain.name)];
  const inWorkspace = {
    ...instructionFiles(model, brain),
    [MANAGED_GITCONFIG]: managedGitconfig(brain, workspace, () => []),
    [PROVISION_RECORD]: provisionRecord(model, brain, PROVENANCE),
  };
  const users = `root:x:0:0:root:/root:/usr/sbin/nologin\n${name}:x:${uid}:${uid}:${BRAND} brain account:${workspace}:/bin/bash\n`;
  return [
    ["/etc/passwd", users],
    ["/etc/group", `root:x:0:\n${name}:x:${uid}:\nbrains:x:${BRAINS_GID}:${name}\n`],
    ...Object.entries(inWorkspace).map(([file, content]): [string, string] => [`${workspace}/${file}`, content]),
  ];
}

export function managedFilesOf(model: Model, brain: BrainModel, housing: Housing): ManagedFiles {
  const contents = mountedContents(model, brain);
  // Paths with the same content share a file, as a ConfigMap has little room.
  const nameOf = new Map<string, string>();
  for (const [path, content] of contents) {
    if (!nameOf.has(content)) nameOf.set(content, `${nameOf.size}-${posix.basename(path)}`);
  }
  const { name, harness, secrets, grants, jobs } = brain;
  const spec: BrainSpec = {
    version: SPEC_VERSION,
    install: { id: model.id, root: model.root },
    rules: rulesForBrains(model),
    uid: uidOfBrain(brain),
    digest: brainDigest(model, brain),
    brain: { name, harness, secrets, grants, jobs: jobs.map(({ prompt, command, ...job }) => job) },
    managed: Object.fromEntries(contents.map(([path, content]) => [path, digestOf(content)])),
    programs: programsOf({ ...model, brains: [brain] }).map(({ folder }) => folder),
    companion: linkOf(brain),
    judged: model.loadLine.enabled ? jobs.filter((job) => isJudged(model, job)).map((job) => job.name) : undefined,
    ...housing,
  };
  const loadLine = loadLineOf(model, brain);
  const kit = [
    ...kitFiles(model, brain, IMAGE.kit),
    ...filesBelow(KIT.memory, brain.memory),
    ...(loadLine ? [{ path: LOAD_LINE_FILE, content: loadLine }] : []),
  ];
  return {
    files: Object.fromEntries([
      [posix.basename(IMAGE.brainSpec), `${JSON.stringify(spec)}\n`],
      ...[undefined, ...jobs].map((job) => [launcherName(job?.name), renderLauncher(model, brain, job)] as const),
      ...[...nameOf].map(([content, file]) => [file, content] as const),
    ]),
    kit: kit.map((file) => ({ ...file, path: `${posix.basename(IMAGE.kit)}/${file.path}` })),
    mounted: Object.fromEntries(contents.map(([path, content]) => [path, nameOf.get(content) ?? ""])),
  };
}
