import { unique } from "../../model/collections";
import { digestOf } from "../../model/digest";
import { type BrainModel, handedSecretNames, type Model, paramNames, secretNames } from "../../model/model";
import type { Param } from "../../model/param";
import { BRAINS_GID, uidOfBrain } from "../../model/uid";
import { workspaceOf } from "../../posture/layout";
import { containerEnvironment, paramVariables } from "../container/environment";
import { type ContainerLayout, LAYOUT_VARIABLE } from "../container/image-paths";
import { LABELS } from "../container/labels";
import { adminMounts, housingOf, type Mount, SCRATCH, sharedMounts } from "./mounts";

/** No brain can have this name. */
export const ADMIN = "admin";

/** What root needs to make accounts and ACLs, and to act as a brain. */
export const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"];

/** The first start of the admin container may clone projects. */
export const START_SECONDS = 900;
/** A job gets 20 seconds to end, and then its result is sent. */
export const STOP_SECONDS = 45;

/** A container, whichever of Compose, Pulumi and Terraform creates it. Each has a network of its own name. */
export interface Container {
  readonly name: string;
  readonly image: "admin" | "brain";
  readonly user?: string;
  readonly groups: readonly string[];
  readonly workingDir?: string;
  readonly readOnly: boolean;
  /** All others are dropped. */
  readonly capabilities: readonly string[];
  /** By path, the mount's options. */
  readonly tmpfs: Readonly<Record<string, string>>;
  readonly mounts: readonly Mount[];
  readonly environment: Readonly<Record<string, string | Param>>;
  /** The secrets that it is handed as files. */
  readonly secrets: readonly string[];
  /** The secrets that the admin container hands it. An engine replaces it when one of them changes. */
  readonly relayedSecrets: readonly string[];
  readonly limits?: { readonly megabytes: number; readonly processes: number };
  readonly labels: Readonly<Record<string, string>>;
  /** The content of its managed files, by name. */
  readonly files: Readonly<Record<string, string>>;
}

export interface Topology {
  readonly admin: Container;
  /** They start once the admin container is healthy, since it fills their volumes. */
  readonly brains: readonly Container[];
  readonly volumes: readonly string[];
}

/** Room for all of its jobs at once, and never less than one job gets by default. */
function limitsOf({ jobs }: BrainModel): Container["limits"] {
  const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);
  const megabytes = jobs.map(({ resources: { memory } }) => parseInt(memory) * (memory.endsWith("G") ? 1024 : 1));
  return {
    megabytes: Math.max(4096, sum(megabytes)),
    processes: Math.max(1024, sum(jobs.map(({ resources }) => resources.tasks))),
  };
}

export function topologyOf(model: Model, layout: ContainerLayout): Topology {
  const admin: Container = {
    name: ADMIN,
    image: "admin",
    groups: [],
    readOnly: false,
    capabilities: ROOT_CAPABILITIES,
    tmpfs: {},
    mounts: layout === "shared" ? sharedMounts(model) : adminMounts(model),
    environment: { [LAYOUT_VARIABLE]: layout, ...(layout === "shared" && paramVariables(paramNames(model))) },
    secrets: secretNames(model),
    relayedSecrets: [],
    labels: { [LABELS.install]: model.id, [LABELS.layout]: layout },
    files: {},
  };
  const house = housingOf(model);
  const brainContainer = (brain: BrainModel): Container => {
    const { mounts, files } = house(brain);
    return {
      name: brain.name,
      image: "brain",
      user: `${uidOfBrain(brain)}:${uidOfBrain(brain)}`,
      groups: [`${BRAINS_GID}`],
      workingDir: workspaceOf(model.root, brain.name),
      readOnly: true,
      capabilities: [],
      tmpfs: Object.fromEntries(SCRATCH.map((path) => [path, "rw,exec,nosuid,nodev,mode=1777"])),
      mounts,
      environment: containerEnvironment(model, brain),
      secrets: [],
      relayedSecrets: handedSecretNames(brain),
      limits: limitsOf(brain),
      labels: {
        ...admin.labels,
        [LABELS.brain]: brain.name,
        [LABELS.content]: digestOf(JSON.stringify(files)).slice(0, 32),
      },
      files,
    };
  };
  return {
    admin,
    brains: layout === "shared" ? [] : model.brains.map(brainContainer),
    volumes: unique(admin.mounts.map(({ volume }) => volume)),
  };
}
