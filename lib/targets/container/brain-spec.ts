import { posix } from "node:path";
import {
  BRAND,
  KIT,
  layoutOf,
  LOAD_LINE_FILE,
  MANAGED_GITCONFIG,
  PROVISION_RECORD,
  workspaceOf,
} from "../../core/layout";
import { digestOf } from "../../core/text";
import { idsOf, uidOfBrain } from "../../features/access/accounts";
import type { Rule } from "../../features/access/rules";
import { managedGitconfig } from "../../features/git/gitconfig";
import type { KitFile } from "../../features/harnesses/harness";
import { webhooksOf } from "../../features/jobs/routes";
import { networkEnvironment, usesNetwork } from "../../features/network/brain-network";
import { listenersOf } from "../../features/network/container-ports";
import { checksLoadLine, renderLoadLine } from "../../features/policy/load-line";
import type { Param } from "../../features/values/references";
import { valueVariable } from "../../features/values/values";
import { brainEnvironment, installEnvironment } from "../../features/workspace/environment";
import { instructionFiles } from "../../features/workspace/instructions";
import { filesBelow, kitFiles } from "../../features/workspace/kit";
import { provisionRecord } from "../../features/workspace/records";
import { programsToInstall } from "../../features/workspace/software";
import type { BrainModel, JobModel, Model, ProjectModel } from "../../model/model";
import { renderLauncher } from "../shell/launcher";
import { brainDigest } from "./digests";
import { EGRESS_VARIABLE, type EgressContainerLink, egressLink } from "./egress-container";
import { IMAGE, SPEC_VERSION } from "./image-paths";
import { rulesForBrains } from "./layer";

/** A job without its prompt or command, which are in its launcher. */
export type JobSpec = Omit<JobModel, "prompt" | "command">;

/** A folder that the pod's first container makes, and may clone into, before the brain can reach it. */
export interface ProjectFolder {
  readonly folder: string;
  readonly project?: ProjectModel;
}

/** What a target decides about a brain's container. */
export interface ContainerSettings {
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
  /** False where no pod stays to prepare the workspace. */
  readonly idle?: boolean;
  /** Set where a container may have a GPU, whose driver the runtime mounts. */
  readonly gpu?: true;
  /** For how long the auditor keeps the records of jobs. */
  readonly retentionDays?: number;
}

/** The configuration of a brain's own container. It names no other brain, but for one whose job it follows. */
export interface BrainSpec extends ContainerSettings {
  readonly version: typeof SPEC_VERSION;
  readonly install: Pick<Model, "id" | "root">;
  readonly rules: readonly Rule[];
  readonly uid: number;
  /** The gid of `brains`. Absent where it is the default. */
  readonly gid?: number;
  readonly digest: string;
  readonly brain: Pick<BrainModel, "name" | "harness" | "secrets" | "grants"> & { readonly jobs: readonly JobSpec[] };
  /** By path, the digest of each file that is mounted on its own. */
  readonly managed: Readonly<Record<string, string>>;
  /** The folders of the pinned programs that the image must hold. */
  readonly programs: readonly string[];
  readonly companion?: EgressContainerLink;
  /** The jobs that run a prompt. Absent where there is none. */
  readonly prompted?: readonly string[];
  /** The jobs that must quote the load line. Absent where there is none. */
  readonly judged?: readonly string[];
  /** Set in the copy that a job's pod keeps. */
  readonly forJob?: boolean;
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

/** The date is fixed, so that the same declaration gives the same bytes. */
const PROVENANCE = { provisionedAt: new Date(0).toISOString(), provisionedBy: "horizon-iac", brainsGroup: "brains" };

function mountedContents(model: Model, brain: BrainModel): [path: string, content: string][] {
  const [{ name }, uid, workspace] = [brain, uidOfBrain(brain), workspaceOf(model.root, brain.name)];
  const inWorkspace = {
    ...instructionFiles(model, brain),
    // The container holds nothing but the brain's own folders and its grants.
    [MANAGED_GITCONFIG]: managedGitconfig(model, brain, ["*"]),
    [PROVISION_RECORD]: provisionRecord(model, brain, PROVENANCE),
  };
  const users = `root:x:0:0:root:/root:/usr/sbin/nologin\n${name}:x:${uid}:${uid}:${BRAND} brain account:${workspace}:/bin/bash\n`;
  return [
    ["/etc/passwd", users],
    ["/etc/group", `root:x:0:\n${name}:x:${uid}:\nbrains:x:${idsOf(model).brains}:${name}\n`],
    ...Object.entries(inWorkspace).map(([file, content]): [string, string] => [`${workspace}/${file}`, content]),
  ];
}

const inKit = (file: KitFile): KitFile => ({ ...file, path: `${posix.basename(IMAGE.kit)}/${file.path}` });

type CommonFiles = ManagedFiles & { readonly digests: BrainSpec["managed"] };

/** The managed files that depend on no job but those that shape the kit. */
export function renderCommonFiles(model: Model, brain: BrainModel): CommonFiles {
  const contents = mountedContents(model, brain);
  // Paths with the same content share a file, as a ConfigMap has little room.
  const nameOf = new Map<string, string>();
  for (const [path, content] of contents) {
    if (!nameOf.has(content)) nameOf.set(content, `${nameOf.size}-${posix.basename(path)}`);
  }
  return {
    files: Object.fromEntries([...nameOf].map(([content, file]) => [file, content])),
    mounted: Object.fromEntries(contents.map(([path, content]) => [path, nameOf.get(content) ?? ""])),
    kit: [...kitFiles(model, brain, IMAGE.kit), ...filesBelow(KIT.memory, brain.memory)].map(inKit),
    digests: Object.fromEntries(contents.map(([path, content]) => [path, digestOf(content)])),
  };
}

export function renderManagedFiles(
  model: Model,
  brain: BrainModel,
  settings: ContainerSettings,
  { files, mounted, kit, digests }: CommonFiles = renderCommonFiles(model, brain),
): ManagedFiles {
  const { name, harness, secrets, grants, jobs } = brain;
  const prompted = jobs.filter(({ prompt }) => prompt !== undefined).map((job) => job.name);
  const spec: BrainSpec = {
    version: SPEC_VERSION,
    install: { id: model.id, root: model.root },
    rules: rulesForBrains(model),
    uid: uidOfBrain(brain),
    gid: model.uidRange && idsOf(model).brains,
    digest: brainDigest(model, brain),
    brain: { name, harness, secrets, grants, jobs: jobs.map(({ prompt, command, ...job }) => job) },
    managed: digests,
    programs: programsToInstall({ id: model.id, harnesses: model.harnesses, brains: [brain] }).map(
      ({ folder }) => folder,
    ),
    companion: egressLink(brain),
    prompted: prompted.length > 0 ? prompted : undefined,
    judged: model.loadLine.enabled
      ? jobs.filter((job) => checksLoadLine(model, job)).map((job) => job.name)
      : undefined,
    ...settings,
  };
  const loadLine = renderLoadLine(model, brain);
  return {
    files: Object.fromEntries([
      [posix.basename(IMAGE.brainSpec), `${JSON.stringify(spec)}\n`],
      ...[undefined, ...jobs].map((job) => [launcherName(job?.name), renderLauncher(model, brain, job)] as const),
      ...Object.entries(files),
    ]),
    kit: loadLine ? [...kit, inKit({ path: LOAD_LINE_FILE, content: loadLine })] : kit,
    mounted,
  };
}

/** The variables of a brain's own container. They are set on the container, so that `exec` has them too. */
export function containerEnvironment({ root }: Model, brain: BrainModel): Record<string, string | Param> {
  const own = brainEnvironment(root, { ...brain, env: {} }, IMAGE.kit, {});
  const webhooks = brain.jobs
    .flatMap(webhooksOf)
    .flatMap((one) => (typeof one === "object" && "param" in one ? [one] : []));
  return {
    ...installEnvironment(layoutOf(root)),
    ...own,
    HOME: own.BRAIN_HOME ?? "",
    USER: brain.name,
    LOGNAME: brain.name,
    ...brain.env,
    ...paramVariables(webhooks.map(({ param }) => param)),
  };
}

/** The variables that point a brain's programs at its egress container at `host`. */
export function egressContainerEnvironment(brain: BrainModel, host: string): Record<string, string> {
  return usesNetwork(brain) ? { [EGRESS_VARIABLE]: host, ...networkEnvironment(brain, host, listenersOf(brain)) } : {};
}

/** How params reach our own program in a container. */
export function paramVariables(names: readonly string[]): Record<string, Param> {
  return Object.fromEntries(names.map((param) => [valueVariable("PARAM", param), { param }]));
}
