import type { Container, PodSpec, Volume, VolumeMount } from "kubernetes-types/core/v1";
import { unique } from "../../model/collections";
import { type BrainModel, handedSecretNames, type JobModel, type PodModel, secretUsesOf } from "../../model/model";
import { brainPodProps } from "../../model/pod-schema";
import { canonicalQuantity } from "../../model/quantity";
import { BRAINS_GID, uidOfBrain } from "../../model/uid";
import { usesNetwork } from "../../network/brain-network";
import { layoutOf, workspaceOf } from "../../posture/layout";
import { type ManagedFiles, managedFilesOf } from "../container/brain-spec";
import { containerEnvironment } from "../container/environment";
import { IMAGE, STAGED, STAGING } from "../container/image-paths";
import { SCRATCH } from "../docker/mounts";
import { companionEnv } from "./companion";
import { configMapItems } from "./config-map";
import type { Deployment } from "./deployment";
import { brainObjectName, daemonContainerName, MAIN_CONTAINER, SYSTEM, WORKSPACE } from "./names";
import { CLONES, type ProjectMounts, projectMounts } from "./projects";
import { PodSecrets } from "./secrets";
import { envOf, nonRoot, readyWhenPresent, resourcesOf, RESTRICTED } from "./workload";

/** The one container that may write the system volume. It runs only our code, and ends before the brain starts. */
export const PREPARE = { name: "prepare", command: [IMAGE.command, "prepare"] };
const [MANAGED, TEMPORARY] = ["managed", "temporary"];
export const OUR_VOLUMES = new RegExp(
  `^(${[SYSTEM, MANAGED, TEMPORARY, WORKSPACE, CLONES].join("|")}|(secret|claim)-[0-9a-f]{8})$`,
);

export const DEFAULT_POD: PodModel = { id: "pod", ...brainPodProps.parse({}) };

/** The pod of a brain, and the pods of its jobs. They differ only in their containers. */
export class BrainPodSpecs {
  readonly name: string;
  readonly pod: PodModel;
  readonly secrets: PodSecrets;
  private readonly projects: ProjectMounts;
  private readonly deployKeys: string[];
  private readonly managed = new Map<string, ManagedFiles>();

  constructor(
    private readonly deployment: Deployment,
    private readonly brain: BrainModel,
  ) {
    this.name = brainObjectName(brain.name);
    this.pod = brain.pod ?? DEFAULT_POD;
    this.secrets = new PodSecrets(this.name, this.pod.secretSources);
    this.projects = projectMounts(deployment.model, brain);
    this.deployKeys = unique(this.projects.folders.flatMap(({ project }) => project?.deployKey ?? []));
  }

  /** The secrets of these jobs, of the brain, and of its clones. */
  secretNames(jobs: readonly JobModel[] = this.brain.jobs): string[] {
    return unique([...this.secretsOf(jobs), ...this.deployKeys]);
  }

  /** Each pod of the brain asks for them several times, and they are most of the work. */
  managedFiles(jobs: readonly JobModel[] = this.brain.jobs): ManagedFiles {
    const key = jobs.map(({ name }) => name).join();
    const files = this.managed.get(key) ?? this.renderManaged(jobs);
    this.managed.set(key, files);
    return files;
  }

  private renderManaged(jobs: readonly JobModel[]): ManagedFiles {
    return managedFilesOf(
      this.deployment.model,
      { ...this.brain, jobs },
      {
        mounts: [...this.folderMounts(), ...this.secretsOf(jobs).map((name) => this.secrets.mountOf(name))].map(
          ({ mountPath }) => mountPath,
        ),
        injectedMounts: this.pod.injectedMounts,
        secretFiles: Object.fromEntries(this.secretNames(jobs).map((name) => [name, this.secrets.fileOf(name)])),
        projectFolders: this.projects.folders,
        supervises: false,
        command: this.pod.command,
      },
    );
  }

  /** Each daemon is a container, which the kubelet restarts. */
  ofBrain(daemons: readonly JobModel[], managed: ManagedFiles): PodSpec {
    const main = {
      ...this.container(MAIN_CONTAINER, ["serve"], managed),
      ...readyWhenPresent(IMAGE.brainReady),
    };
    return this.spec(daemons, [
      main,
      ...daemons.map((job) => this.jobContainer(daemonContainerName(job.name), job, managed)),
    ]);
  }

  ofJob(job: JobModel, managed: ManagedFiles, claimName: string): PodSpec {
    const { volumes = [], ...spec } = this.spec([job], [this.jobContainer("job", job, managed)], ["job"]);
    return {
      ...spec,
      restartPolicy: "Never",
      volumes: [{ name: WORKSPACE, persistentVolumeClaim: { claimName } }, ...volumes],
    };
  }

  private secretsOf(jobs: readonly JobModel[]): string[] {
    return handedSecretNames({ ...this.brain, jobs });
  }

  private folderMounts(): VolumeMount[] {
    const { root } = this.deployment.model;
    const workspace = workspaceOf(root, this.brain.name);
    return [
      { name: SYSTEM, mountPath: layoutOf(root).system, subPath: STAGED.system, readOnly: true },
      { name: MANAGED, mountPath: IMAGE.managed, readOnly: true },
      { name: WORKSPACE, mountPath: workspace, subPath: STAGED.workspace },
      // As a mount point it cannot be renamed, which would take the managed file in it away.
      { name: WORKSPACE, mountPath: `${workspace}/.claude`, subPath: STAGED.claude },
      ...SCRATCH.map((mountPath) => ({ name: TEMPORARY, mountPath })),
      ...this.projects.mounts,
      ...(this.pod.volumeMounts as VolumeMount[]),
    ];
  }

  private fileMounts({ mounted }: ManagedFiles): VolumeMount[] {
    return Object.entries(mounted).map(([mountPath, subPath]) => ({
      name: MANAGED,
      mountPath,
      subPath,
      readOnly: true,
    }));
  }

  private container(name: string, args: string[], managed: ManagedFiles, job?: JobModel): Container {
    const { deployment, brain } = this;
    const jobs = job ? [job] : [];
    return {
      name,
      image: deployment.images.brain,
      command: [IMAGE.command, ...args],
      workingDir: workspaceOf(deployment.model.root, brain.name),
      env: [
        ...envOf(deployment, containerEnvironment(deployment.model, { ...brain, jobs })),
        ...companionEnv(brain),
        ...this.secrets.envOf(secretUsesOf(brain, job)),
      ],
      resources: resourcesOf(this.pod.resources),
      securityContext: RESTRICTED,
      volumeMounts: [
        ...this.folderMounts(),
        ...this.fileMounts(managed),
        ...this.secretsOf(jobs).map((one) => this.secrets.mountOf(one)),
      ],
    };
  }

  private jobContainer(name: string, job: JobModel, managed: ManagedFiles): Container {
    const { memory, cpus } = job.resources;
    const limits = {
      memory: canonicalQuantity(`${memory}i`),
      ...(cpus && { cpu: canonicalQuantity(`${Math.round(cpus * 1000)}m`) }),
    };
    return {
      ...this.container(name, ["job", this.brain.name, job.name], managed, job),
      resources: resourcesOf({ requests: {}, limits }),
    };
  }

  private prepare(passwd: VolumeMount[], args?: string[]): Container {
    return {
      ...PREPARE,
      args,
      image: this.deployment.images.brain,
      resources: resourcesOf({ requests: {}, limits: {} }),
      securityContext: RESTRICTED,
      volumeMounts: [
        ...[SYSTEM, WORKSPACE, CLONES].map((name) => ({ name, mountPath: `${STAGING}/${name}` })),
        { name: MANAGED, mountPath: IMAGE.managed, readOnly: true },
        ...passwd,
        ...this.deployKeys.map((name) => this.secrets.mountOf(name)),
        // The brain mounts only parts of this volume, so it never sees what git leaves here.
        { name: CLONES, mountPath: "/var/tmp" },
        { name: TEMPORARY, mountPath: "/tmp" },
      ],
    };
  }

  private spec(jobs: readonly JobModel[], containers: Container[], prepareArgs?: string[]): PodSpec {
    const { sidecars, volumes } = this.pod;
    const beside = (sidecars as Container[]).map((sidecar) => ({
      ...sidecar,
      // As an init container that restarts, it does not keep a job's pod from ending.
      restartPolicy: "Always",
      securityContext: { ...RESTRICTED, readOnlyRootFilesystem: undefined, ...sidecar.securityContext },
    }));
    const passwd = containers[0]?.volumeMounts?.filter(({ mountPath }) => mountPath === "/etc/passwd") ?? [];
    // The kubelet gives each volume that a pod writes to its fsGroup, so two writers of a claim must have the same.
    const writesClaim = this.projects.volumes.some((volume) => !volume.persistentVolumeClaim?.readOnly);
    return {
      securityContext: nonRoot(uidOfBrain(this.brain), [BRAINS_GID], writesClaim ? BRAINS_GID : undefined),
      enableServiceLinks: usesNetwork(this.brain),
      initContainers: [...beside, this.prepare(passwd, prepareArgs)],
      containers,
      volumes: [
        ...[SYSTEM, CLONES, TEMPORARY].map((name) => ({ name, emptyDir: {} })),
        { name: MANAGED, configMap: { name: this.name, items: configMapItems(this.managedFiles(jobs)) } },
        ...this.projects.volumes,
        ...this.secretNames(jobs).map((name) => this.secrets.volumeOf(name)),
        ...(volumes as Volume[]),
      ],
    };
  }
}
