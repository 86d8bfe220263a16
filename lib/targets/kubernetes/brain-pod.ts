import type { ConfigMap, Container, KeyToPath, PodSpec, Volume, VolumeMount } from "kubernetes-types/core/v1";
import { remembering, unique } from "../../core/collections";
import { layoutOf, workspaceOf } from "../../core/layout";
import { digestOf } from "../../core/text";
import { idsOf, uidOfBrain } from "../../features/access/accounts";
import { usesNetwork } from "../../features/network/brain-network";
import { defaultsOf, withDefaults } from "../../features/pods/defaults";
import { brainPodProps } from "../../features/pods/schema";
import { readableSecretNames, secretUsesOf } from "../../features/values/references";
import { resolveParams } from "../../features/values/values";
import { shapesKit } from "../../features/workspace/kit";
import type { BrainModel, JobModel, Model, PodModel } from "../../model/model";
import {
  containerEnvironment,
  type ManagedFiles,
  renderCommonFiles,
  renderManagedFiles,
} from "../container/brain-spec";
import { ACCESS_FILE, AUDITOR_PORT, IMAGE, STAGED, STAGING } from "../container/image-paths";
import { SCRATCH } from "../docker/mounts";
import { accessTerms, AUDITOR_COMMAND, termOf, WHILE_ALLOWED } from "./access";
import { type Deployment, unlessEmpty } from "./deployment";
import { egressContainerEnv } from "./egress-pod";
import {
  AUDITOR_CONTAINER,
  brainObjectName,
  CLONES,
  daemonContainerName,
  JOB_CONTAINER,
  MAIN_CONTAINER,
  SYSTEM,
  WORKSPACE,
} from "./names";
import { type ProjectMounts, projectMounts } from "./projects";
import { auditorResources, isDevice, jobResources, podResources, sidecarResources, withoutDevices } from "./resources";
import { PodSecrets } from "./secrets";
import { containerEnv, nonRoot, readyWhenPresent, RESTRICTED, SUSPENSION_MOUNT, suspensionVolume } from "./workload";

/** The one container that may write the system volume. It runs only our code, and ends before the brain starts. */
export const PREPARE = { name: "prepare", command: [IMAGE.command, "prepare"] };
const [MANAGED, TEMPORARY, ACCESS] = ["managed", "temporary", "job-access"];
const MANAGED_MOUNT: VolumeMount = { name: MANAGED, mountPath: IMAGE.managed, readOnly: true };
const ACCESS_MOUNT: VolumeMount = { name: ACCESS, mountPath: IMAGE.access, readOnly: true };
const RECORDS_MOUNT: VolumeMount = { name: WORKSPACE, mountPath: IMAGE.records, subPath: STAGED.records };
const RUN_SPEC_MOUNT: VolumeMount = { name: SYSTEM, mountPath: IMAGE.runSpec, subPath: STAGED.run, readOnly: true };
export const OUR_VOLUMES = new RegExp(
  `^(${[SYSTEM, MANAGED, TEMPORARY, ACCESS, WORKSPACE, CLONES, SUSPENSION_MOUNT.name].join("|")}|(secret|claim)-[0-9a-f]{8})$`,
);

export const DEFAULT_POD: PodModel = { id: "pod", ...brainPodProps.parse({}) };

/** A brain that is declared as suspended has no pods. */
export function podOf(model: Model, { pod = DEFAULT_POD, suspended }: BrainModel): PodModel {
  const injectedMounts = [...defaultsOf(model).injectedMounts, ...pod.injectedMounts];
  return { ...withDefaults(model, pod), injectedMounts, ...(suspended && { suspended }) };
}

/** For what each pod needs several times, and is slow to render. */
function perJobs<T>(render: (jobs: readonly JobModel[]) => T): typeof render {
  const known = new Map<string, T>();
  return (jobs) => {
    const key = jobs.map(({ name }) => name).join();
    const value = known.get(key) ?? render(jobs);
    known.set(key, value);
    return value;
  };
}

/** The pod of a brain, and the pods of its jobs. They differ only in their containers. */
export class BrainPodSpecs {
  readonly name: string;
  readonly pod: PodModel;
  readonly secrets: PodSecrets;
  private readonly projects: ProjectMounts;
  private readonly deployKeys: string[];
  private readonly managed = perJobs((jobs) => this.renderManaged(jobs));
  private readonly secretsOf = perJobs((jobs) => readableSecretNames({ ...this.brain, jobs }));
  private readonly common = perJobs((jobs) => renderCommonFiles(this.deployment.model, { ...this.brain, jobs }));

  constructor(
    private readonly deployment: Deployment,
    private readonly brain: BrainModel,
  ) {
    this.name = brainObjectName(brain.name);
    this.pod = podOf(deployment.model, brain);
    this.secrets = new PodSecrets(this.name, this.pod.secretSources);
    this.projects = projectMounts(deployment.model, brain);
    this.deployKeys = unique(this.projects.folders.flatMap(({ project }) => project?.deployKey ?? []));
  }

  /** The secrets of these jobs, of the brain, and of its clones. */
  secretNames(jobs: readonly JobModel[] = this.brain.jobs): string[] {
    return unique([...this.secretsOf(jobs), ...this.deployKeys]);
  }

  managedFiles(jobs: readonly JobModel[] = this.brain.jobs): ManagedFiles {
    return this.managed(jobs);
  }

  private renderManaged(jobs: readonly JobModel[]): ManagedFiles {
    const brain = { ...this.brain, jobs };
    const { model } = this.deployment;
    const sizes = [podResources(model, this.pod.resources), ...jobs.map((job) => jobResources(model, job))];
    const settings = {
      mounts: [...this.folderMounts(), RUN_SPEC_MOUNT, ...this.secretMounts(jobs)].map(({ mountPath }) => mountPath),
      injectedMounts: this.pod.injectedMounts,
      secretFiles: Object.fromEntries(this.secretNames(jobs).map((name) => [name, this.secrets.fileOf(name)])),
      projectFolders: this.projects.folders,
      supervises: false,
      command: this.pod.command,
      idle: this.pod.idle,
      gpu: sizes.some(({ limits = {} }) => Object.keys(limits).some(isDevice)) || undefined,
      retentionDays: model.monitor.retentionDays,
    };
    return renderManagedFiles(model, brain, settings, this.common(jobs.filter(shapesKit)));
  }

  /** Each daemon is a container, which the kubelet restarts. */
  ofBrain(daemons: readonly JobModel[], managed: ManagedFiles): PodSpec {
    const main = { ...this.container(MAIN_CONTAINER, ["serve"], managed), ...readyWhenPresent(IMAGE.brainReady) };
    const others = daemons.map((job) => this.jobContainer(daemonContainerName(job.name), job, managed));
    return this.pod.idle === false ? this.runSpec(main) : this.spec(daemons, [main, ...others]);
  }

  ofJob(job: JobModel, managed: ManagedFiles, claimName: string): PodSpec {
    const { volumes = [], ...spec } = this.runSpec(this.jobContainer(JOB_CONTAINER, job, managed), job);
    return {
      ...spec,
      restartPolicy: "Never",
      volumes: [{ name: WORKSPACE, persistentVolumeClaim: { claimName } }, ...volumes],
    };
  }

  private secretMounts(jobs: readonly JobModel[]): VolumeMount[] {
    return this.secretsOf(jobs).map((name) => this.secrets.mountOf(name));
  }

  private folderMounts(): VolumeMount[] {
    const { root } = this.deployment.model;
    const workspace = workspaceOf(root, this.brain.name);
    return [
      { name: SYSTEM, mountPath: layoutOf(root).system, subPath: STAGED.system, readOnly: true },
      MANAGED_MOUNT,
      SUSPENSION_MOUNT,
      { ...RECORDS_MOUNT, readOnly: true },
      { name: WORKSPACE, mountPath: workspace, subPath: STAGED.workspace },
      // As a mount point it cannot be renamed, which would take the managed file in it away.
      { name: WORKSPACE, mountPath: `${workspace}/.claude`, subPath: STAGED.claude },
      ...SCRATCH.map((mountPath) => ({ name: TEMPORARY, mountPath })),
      ...this.projects.mounts,
      ...(this.pod.volumeMounts as VolumeMount[]),
    ];
  }

  private container(name: string, args: string[], managed: ManagedFiles, job?: JobModel): Container {
    const { deployment, brain } = this;
    const jobs = job ? [job] : [];
    const files = Object.entries(managed.mounted).map(([mountPath, subPath]) => ({
      name: MANAGED,
      mountPath,
      subPath,
      readOnly: true,
    }));
    return {
      name,
      image: deployment.images.brain,
      command: [IMAGE.command, ...args],
      workingDir: workspaceOf(deployment.model.root, brain.name),
      env: [
        ...containerEnv(deployment, containerEnvironment(deployment.model, { ...brain, jobs })),
        ...egressContainerEnv(brain),
        ...this.secrets.envOf(secretUsesOf(brain, job)),
      ],
      resources: job ? jobResources(deployment.model, job) : podResources(deployment.model, this.pod.resources),
      securityContext: RESTRICTED,
      volumeMounts: [...this.folderMounts(), ...files, ...this.secretMounts(jobs)],
    };
  }

  private jobContainer(name: string, job: JobModel, managed: ManagedFiles): Container {
    return this.container(name, ["job", this.brain.name, job.name], managed, job);
  }

  /** It takes the size of the container that follows it, and so adds nothing to what the pod counts as. */
  private prepare({ resources = {}, volumeMounts = [] }: Container, args?: string[]): Container {
    return {
      ...PREPARE,
      args,
      image: this.deployment.images.brain,
      resources: withoutDevices(resources),
      securityContext: RESTRICTED,
      volumeMounts: [
        ...[SYSTEM, WORKSPACE, CLONES].map((name) => ({ name, mountPath: `${STAGING}/${name}` })),
        MANAGED_MOUNT,
        SUSPENSION_MOUNT,
        ACCESS_MOUNT,
        ...volumeMounts.filter(({ mountPath }) => mountPath === "/etc/passwd"),
        ...this.deployKeys.map((name) => this.secrets.mountOf(name)),
        // The brain mounts only parts of this volume, so it never sees what git leaves here.
        { name: CLONES, mountPath: "/var/tmp" },
        { name: TEMPORARY, mountPath: "/tmp" },
      ],
    };
  }

  /** Chains the jobs' records where the brain cannot change them, and tells the kubelet whether `terms` still hold. */
  private auditor({ resources }: Container, terms?: string[]): Container {
    return {
      name: AUDITOR_CONTAINER,
      image: this.deployment.images.brain,
      command: AUDITOR_COMMAND,
      args: terms,
      restartPolicy: "Always",
      resources: auditorResources(this.deployment.model, resources),
      securityContext: RESTRICTED,
      startupProbe: { tcpSocket: { port: AUDITOR_PORT }, periodSeconds: 1, failureThreshold: 600 },
      volumeMounts: [MANAGED_MOUNT, ACCESS_MOUNT, RECORDS_MOUNT],
    };
  }

  /** A pod that no controller replaces: a job's, or one that a command starts. */
  private runSpec({ volumeMounts = [], ...container }: Container, job?: JobModel): PodSpec {
    const main = { ...container, ...WHILE_ALLOWED, volumeMounts: [...volumeMounts, RUN_SPEC_MOUNT] };
    const spec = this.spec(job ? [job] : [], [main]);
    const { serviceAccountAnnotations, sidecars, volumes, volumeMounts: mounts } = this.pod;
    // An engine's output is not known yet, so there only the name counts.
    const identity = Object.entries(resolveParams(serviceAccountAnnotations, this.deployment.params)).map(
      ([name, value]) => (typeof value === "string" ? [name, value] : name),
    );
    const others = [...identity, ...sidecars.map(({ name }) => name), ...volumes, ...mounts];
    const terms = [...accessTerms(spec, job?.name).keys(), ...others.map((one) => termOf(one))];
    const prepare = this.prepare(main, [job ? "job" : "visit", ...terms]);
    return { ...spec, initContainers: [...this.sidecars(), prepare, this.auditor(main, terms)] };
  }

  private sidecars(): Container[] {
    return (this.pod.sidecars as Container[]).map((sidecar) => ({
      resources: sidecarResources(this.deployment.model),
      ...sidecar,
      // As an init container that restarts, it does not keep a job's pod from ending.
      restartPolicy: "Always",
      securityContext: { ...RESTRICTED, readOnlyRootFilesystem: undefined, ...sidecar.securityContext },
    }));
  }

  private spec(jobs: readonly JobModel[], containers: [Container, ...Container[]]): PodSpec {
    const [{ model }, [main, daemon]] = [this.deployment, containers];
    const { brains } = idsOf(model);
    // The kubelet gives each volume that a pod writes to its fsGroup, so two writers of a claim must have the same.
    const writesClaim = this.projects.volumes.some((volume) => !volume.persistentVolumeClaim?.readOnly);
    return {
      securityContext: nonRoot(model, uidOfBrain(this.brain), [brains], writesClaim ? brains : undefined),
      enableServiceLinks: usesNetwork(this.brain),
      initContainers: [...this.sidecars(), this.prepare(main), ...(daemon ? [this.auditor(main)] : [])],
      containers,
      volumes: [
        ...[SYSTEM, CLONES, TEMPORARY].map((name) => ({ name, emptyDir: {} })),
        { name: MANAGED, configMap: { name: this.name, items: configMapItems(this.managedFiles(jobs)) } },
        // Apart from the other keys, as the kubelet stops refreshing a volume once one of its keys is gone.
        {
          name: ACCESS,
          configMap: { name: this.name, optional: true, items: [{ key: ACCESS_FILE, path: ACCESS_FILE }] },
        },
        suspensionVolume(this.brain.name),
        ...this.projects.volumes,
        ...this.secretNames(jobs).map((name) => this.secrets.volumeOf(name)),
        ...(this.pod.volumes as Volume[]),
      ],
    };
  }
}

/** A key cannot hold a slash. */
const configMapKey = remembering((path: string) => `kit-${digestOf(path).slice(0, 16)}`);

export function configMapData({ files, kit }: ManagedFiles): Pick<ConfigMap, "data" | "binaryData"> {
  const [data, binaryData]: [Record<string, string>, Record<string, string>] = [{ ...files }, {}];
  for (const { path, content } of kit) {
    if (typeof content === "string") data[configMapKey(path)] = content;
    else binaryData[configMapKey(path)] = content.toString("base64");
  }
  return { data, binaryData: unlessEmpty(binaryData) };
}

/** Where a pod gets each key. */
function configMapItems({ files, kit }: ManagedFiles): KeyToPath[] {
  return [
    ...Object.keys(files).map((key) => ({ key, path: key })),
    ...kit.map(({ path, executable }) => ({ key: configMapKey(path), path, mode: executable ? 0o755 : undefined })),
  ];
}
