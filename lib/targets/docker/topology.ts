import { unique } from "../../model/collections";
import { type BrainModel, handedSecretNames, type Model, paramNames, secretNames } from "../../model/model";
import type { Param } from "../../model/param";
import { BRAINS_GID, uidOfBrain } from "../../model/uid";
import { usesNetwork } from "../../network/brain-network";
import { workspaceOf } from "../../posture/layout";
import { COMPANION_ID, networkParams } from "../container/companion";
import { installDigest, shortDigest } from "../container/digests";
import { companionEnvironment, containerEnvironment, paramVariables } from "../container/environment";
import { type ContainerLayout, DIGEST_VARIABLE, IMAGE, LAYOUT_VARIABLE } from "../container/image-paths";
import { LABELS } from "../container/labels";
import {
  adminMounts,
  COMPANION_HOST,
  companionFiles,
  companionName,
  housingOf,
  managedVolume,
  type Mount,
  SCRATCH,
  sharedMounts,
} from "./mounts";

/** No brain can have this name. */
const ADMIN = "admin";

/** What root needs to make accounts and ACLs, and to act as a brain. */
export const ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"];

/** The first start of the admin container may clone projects. */
export const START_SECONDS = 900;
/** A job gets 20 seconds to end, and then its result is sent. */
export const STOP_SECONDS = 45;

export interface Network {
  readonly name: string;
  readonly internal: boolean;
  /** The bridge driver's. */
  readonly options?: Readonly<Record<string, string>>;
}

/** The companions' way out. They listen only on their brains' networks, so they can share it. */
const OUTSIDE: Network = { name: "egress-outside", internal: false };
/** Docker's resolver passes on what it does not know, from an internal network too. Here that ends in the container. */
export const NO_RESOLVER = "127.0.0.1";
/** An internal network still reaches the daemon's machine at the bridge's address. With this it has none. */
export const NO_BRIDGE_ADDRESS = "com.docker.network.bridge.inhibit_ipv4";

/** A closed one has another name, as Compose would keep an existing network as it is. */
function networkOf({ name, egress }: BrainModel): Network {
  return egress
    ? { name: `${name}-closed`, internal: true, options: { [NO_BRIDGE_ADDRESS]: "true" } }
    : { name, internal: false };
}

/** A container, whichever of Compose, Pulumi and Terraform creates it. */
export interface Container {
  readonly name: string;
  readonly image: "admin" | "brain";
  /** By name, its aliases there. The first is its main one. */
  readonly networks: Readonly<Record<string, string[]>>;
  readonly dns?: string[];
  /** The containers that must be healthy first. The admin container fills the others' volumes. */
  readonly after: readonly string[];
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
  /** The brains' containers, after their companions. */
  readonly others: readonly Container[];
  readonly networks: readonly Network[];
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

/** A changed key does not replace it: the admin container rewrites the file, and it reloads. */
function companionOf(model: Model, brain: BrainModel, admin: Container): Container {
  const [name, files] = [companionName(brain.name), companionFiles(model, brain)];
  return {
    name,
    image: "brain",
    networks: { ...(brain.egress && { [OUTSIDE.name]: [] }), [networkOf(brain).name]: [COMPANION_HOST] },
    after: [ADMIN],
    user: `${COMPANION_ID}:${COMPANION_ID}`,
    groups: [],
    readOnly: true,
    capabilities: [],
    tmpfs: { "/tmp": "rw,noexec,nosuid,nodev,mode=1777" },
    mounts: [{ volume: managedVolume(name), target: IMAGE.managed, readOnly: true }],
    environment: paramVariables(networkParams(brain)),
    secrets: [],
    relayedSecrets: [],
    limits: { megabytes: 512, processes: 128 },
    labels: { ...admin.labels, [LABELS.companion]: brain.name, [LABELS.content]: shortDigest(files) },
    files,
  };
}

export function topologyOf(model: Model, layout: ContainerLayout): Topology {
  const admin: Container = {
    name: ADMIN,
    image: "admin",
    networks: { [ADMIN]: [] },
    after: [],
    groups: [],
    readOnly: false,
    capabilities: ROOT_CAPABILITIES,
    tmpfs: {},
    mounts: layout === "shared" ? sharedMounts(model) : adminMounts(model),
    environment: {
      [LAYOUT_VARIABLE]: layout,
      [DIGEST_VARIABLE]: installDigest(model),
      ...(layout === "shared" && paramVariables(paramNames(model))),
    },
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
      networks: { [networkOf(brain).name]: [] },
      dns: brain.egress && [NO_RESOLVER],
      after: [ADMIN, ...(usesNetwork(brain) ? [companionName(brain.name)] : [])],
      user: `${uidOfBrain(brain)}:${uidOfBrain(brain)}`,
      groups: [`${BRAINS_GID}`],
      workingDir: workspaceOf(model.root, brain.name),
      readOnly: true,
      capabilities: [],
      tmpfs: Object.fromEntries(SCRATCH.map((path) => [path, "rw,exec,nosuid,nodev,mode=1777"])),
      mounts,
      environment: {
        // Docker never answers for a name that it cannot pass on, and a lookup would wait 20 seconds.
        ...(brain.egress && { RES_OPTIONS: "timeout:1" }),
        ...containerEnvironment(model, brain),
        ...companionEnvironment(brain, COMPANION_HOST),
      },
      secrets: [],
      relayedSecrets: handedSecretNames(brain),
      limits: limitsOf(brain),
      labels: {
        ...admin.labels,
        [LABELS.brain]: brain.name,
        [LABELS.content]: shortDigest(files),
        ...(brain.egress && { [LABELS.egress]: "limited" }),
      },
      files,
    };
  };
  const brains = layout === "shared" ? [] : model.brains;
  return {
    admin,
    others: [
      ...brains.filter(usesNetwork).map((brain) => companionOf(model, brain, admin)),
      ...brains.map(brainContainer),
    ],
    networks: [
      { name: ADMIN, internal: false },
      ...brains.map(networkOf),
      ...(brains.some(({ egress }) => egress) ? [OUTSIDE] : []),
    ],
    volumes: unique(admin.mounts.map(({ volume }) => volume)),
  };
}
