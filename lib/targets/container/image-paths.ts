import { HOST, SCRIPT_NAME } from "../host/host-paths";

const PROGRAMS = "/usr/local/lib/horizon_aios";
const ADMIN = "/usr/share/horizon_aios";
const RUN = "/run/horizon_aios";

/** Of what a container is told. An image refuses another. */
export const SPEC_VERSION = 1;

/** Where things are in our images and containers. */
export const IMAGE = {
  programs: PROGRAMS,
  program: `${PROGRAMS}/container.js`,
  command: HOST.operatorCommand,
  /** The part of the base layer that brains may see. */
  brainLayer: `${PROGRAMS}/brain-layer.json`,

  /** In the admin image only, and closed to brains. */
  admin: ADMIN,
  layer: `${ADMIN}/layer.json`,
  declaration: `${ADMIN}/declaration.json`,
  script: `${ADMIN}/${SCRIPT_NAME}`,
  run: RUN,
  /** A file for each secret of the binding. */
  secrets: `${RUN}/secrets`,
  adminReady: `${RUN}/ready`,
  /** Where the admin container of Docker's `per-brain` layout fills each brain's managed volume. */
  managedVolumes: `${RUN}/managed`,
  /** The system volume once more, with no logs mounted inside it. */
  systemVolume: `${RUN}/system`,

  /** A read-only mount: a brain's managed files, or the admin pod's settings. */
  managed: HOST.config,
  brainSpec: `${HOST.config}/brain.json`,
  kit: `${HOST.config}/kit`,
  adminSpec: `${HOST.config}/admin.json`,
  companionSpec: `${HOST.config}/companion.json`,
  brainReady: "/tmp/.horizon_aios_ready",
  /** Why a job's pod lacks a clone. Its first container leaves this for the job, which can report it. */
  unprepared: "/tmp/.horizon_aios_unprepared",
} as const;

/** All brains as accounts in one container, or a container for each. */
export const LAYOUTS = ["shared", "per-brain"] as const;
export type ContainerLayout = (typeof LAYOUTS)[number];

export const LAYOUT_VARIABLE = "HORIZON_LAYOUT";
/** Where it is set, an admin container refuses to start from an image of another declaration. */
export const DIGEST_VARIABLE = "HORIZON_DECLARATION";

export function valueVariable(kind: "PARAM" | "SECRET", name: string): string {
  return `HORIZON_${kind}_${name.toUpperCase().replace(/\W/g, "_")}`;
}

/** Where a pod's first container mounts whole volumes, and the folders of them that the brain then gets. */
export const STAGING = "/mnt/horizon_aios";
export const STAGED = { system: "horizon_system", workspace: "home", claude: "claude" } as const;

/** The exit status of a long task that has its result, and a bad one. After any other failure it is resumed. */
export const TASK_FAILED = 3;
