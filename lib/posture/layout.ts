import { isWithin } from "../model/paths";

export const BRAND = "Horizon.AIOS";

export const SELF_SERVICE_AREAS = ["projects", "handoffs", "objectives", "usrbin"] as const;

/** Root's files in a workspace, including every name that a harness would read in their place. */
export const INSTRUCTION_FILES = [
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".claude/CLAUDE.md",
  "AGENTS.md",
  "AGENTS.override.md",
  "agents.md",
  "brain_core.md",
  "brain_invariants.md",
] as const;

export const PROVISION_RECORD = ".aios_provision.json";
export const MANAGED_GITCONFIG = ".horizon_aios.gitconfig";
/** In a brain's own container: its jobs' locks and last results. */
export const OWN_STATE = ".horizon_aios_state";
export const MEMORY = "memory";
export const LOAD_LINE_FILE = "LOAD_LINE";
export const ADOPTED_HOME = "previous_home";

export const RESERVED_WORKSPACE_NAMES: readonly string[] = [
  ...INSTRUCTION_FILES,
  PROVISION_RECORD,
  LOAD_LINE_FILE,
  MANAGED_GITCONFIG,
  ADOPTED_HOME,
  OWN_STATE,
  ".claude",
  ".codex",
  ".gitconfig",
];

/** Where an install keeps things. */
export interface Layout {
  readonly root: string;
  readonly system: string;
  readonly etc: string;
  readonly sbin: string;
  readonly logs: string;
  readonly brains: string;
  readonly projects: string;
  readonly memory: string;
  readonly claude: string;
  readonly git: string;
  readonly record: string;
  /** The ledger and the archives. Inside `brains`, so that they share the workspaces' disk. */
  readonly state: string;
  readonly archive: string;
  readonly overrideFile: string;
  readonly canon: readonly string[];
  readonly sharedZones: readonly string[];
  /** Root's alone. No rule reaches into one from above. */
  readonly privileged: readonly string[];
  /** The folders that every install has. */
  readonly folders: readonly string[];
}

export function layoutOf(root: string): Layout {
  const system = `${root}/horizon_system`;
  const state = `${root}/brains/.horizon_aios`;
  const inRoot = (...names: string[]): string[] => names.map((name) => `${root}/${name}`);
  const inSystem = (...names: string[]): string[] => names.map((name) => `${system}/${name}`);
  const sharedZones = inRoot(...SELF_SERVICE_AREAS.map((area) => `${area}/shared`));
  return {
    root,
    system,
    etc: `${system}/ai_os_etc`,
    sbin: `${system}/sbin`,
    logs: `${system}/logs`,
    brains: `${root}/brains`,
    projects: `${root}/projects`,
    memory: `${root}/memory`,
    claude: `${root}/.claude`,
    git: `${root}/.git`,
    record: `${root}/.horizon_aios_deployment.json`,
    state,
    archive: `${state}/archive`,
    overrideFile: `${system}/ai_os_etc/file_acl_hardening.local.toml`,
    canon: inRoot("agents.md", "CLAUDE.md", ".claude/agents.md", ".claude/CLAUDE.md"),
    sharedZones,
    privileged: [...inSystem("sbin", "skills_sbin", "logs"), `${root}/.git`, state],
    folders: [
      root,
      ...inRoot("horizon_system", ".claude", "brains", "memory", ...SELF_SERVICE_AREAS),
      ...inSystem("bin", "skills_bin", "sbin", "skills_sbin", "logs", "deployed_packages"),
      ...inSystem("ai_os_etc", "documentation", "harness_configs", "sounds", "templates"),
      ...sharedZones,
    ],
  };
}

/** Whether a fork's file belongs at `path`. People's and brains' own places take none. */
export function takesLayerFile(layout: Layout, path: string): boolean {
  const areas = SELF_SERVICE_AREAS.map((area) => `${layout.root}/${area}`);
  const personal = [
    layout.brains,
    layout.memory,
    layout.logs,
    layout.git,
    layout.record,
    tasksFolder(layout.root),
    ...areas,
  ];
  return !personal.some((folder) => isWithin(path, folder)) && !layout.folders.includes(path);
}

export const DRIFT_LOG = "horizon_aios_drift.log";
export const LOG_STREAMS = ["monitor", "activity", "network"] as const;
export type LogStream = (typeof LOG_STREAMS)[number];

/** A stream's day files, or with `state` what the monitor and the hash chains must remember. */
export function logFolder(logs: string, name: LogStream | "state"): string {
  return `${logs}/horizon_aios_${name}`;
}

export function stateFolderOf(root: string): string {
  return logFolder(layoutOf(root).logs, "state");
}

/** The folders below `logs` that we write ourselves. */
export function ownLogFolders(logs: string): string[] {
  return [...LOG_STREAMS, "state" as const].map((name) => logFolder(logs, name));
}

export function workspaceOf(root: string, brain: string): string {
  return `${root}/brains/${brain}`;
}

export function tasksFolder(root: string): string {
  return `${root}/horizon_tasks`;
}

export function taskFolder(root: string, brain: string, task: string): string {
  return `${tasksFolder(root)}/${brain}.${task}`;
}
