import { remembering } from "./collections";
import { isWithin } from "./paths";

export const BRAND = "Horizon.AIOS";

export const DEFAULT_ROOT = "/opt/aios";

export const SELF_SERVICE_AREAS = ["projects", "handoffs", "objectives", "usrbin"] as const;

/** The root-owned instruction files of a workspace, and every name that a harness would read instead of them. */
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
/** The folder for job locks and last results, where a brain has its own container. */
export const OWN_STATE = ".horizon_aios_state";
export const MEMORY = "memory";
export const LOAD_LINE_FILE = "LOAD_LINE";
export const ADOPTED_HOME = "previous_home";
/** The file name of the monitor of Horizon AIOS, in `sbin`. */
export const UPSTREAM_MONITOR = "horizon_aios_monitor.py";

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

/** The paths of an install. */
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
  /** What each brain has spent, and a file for each suspended brain. */
  readonly usage: string;
  readonly suspensions: string;
  readonly overrideFile: string;
  readonly canon: readonly string[];
  readonly sharedZones: readonly string[];
  /** Folders that only root may access. They inherit no rule from a parent folder. */
  readonly privileged: readonly string[];
  /** The folders that every install has. */
  readonly folders: readonly string[];
}

export const layoutOf = remembering((root: string): Layout => {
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
    usage: `${state}/usage`,
    suspensions: `${state}/suspensions`,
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
});

/** Whether a fork's file may be written to `path`. Folders that hold humans' or brains' data accept none. */
export function acceptsForkFile(layout: Layout, path: string): boolean {
  const areas = SELF_SERVICE_AREAS.map((area) => `${layout.root}/${area}`);
  const { root, brains, memory, logs, git, record } = layout;
  const personal = [brains, memory, logs, git, record, tasksFolder(root), ...areas];
  return !personal.some((folder) => isWithin(path, folder)) && !layout.folders.includes(path);
}

export const DRIFT_LOG = "horizon_aios_drift.log";
export const LOG_STREAMS = ["monitor", "activity", "network"] as const;
export type LogStream = (typeof LOG_STREAMS)[number];

/** The folder of a stream's daily log files. `state` holds the state of the monitor and of the hash chains. */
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

/** By uid, so that a suspension outlasts a rename. */
export function suspensionPath(root: string, uid: number): string {
  return `${layoutOf(root).suspensions}/${uid}.json`;
}

export function tasksFolder(root: string): string {
  return `${root}/horizon_tasks`;
}

export function taskFolder(root: string, brain: string, task: string): string {
  return `${tasksFolder(root)}/${brain}.${task}`;
}

/** The contents of a kit: root-owned files for one brain, kept outside its home at `$HORIZON_KIT`. */
export const KIT = {
  instructions: "instructions.md",
  teams: "agent_teams.md",
  models: "model_prefs.md",
  /** First on the brain's PATH. */
  bin: "bin",
  skills: "skills",
  knowledge: "knowledge",
  mcp: "mcp.json",
  /** A script that starts each MCP server. */
  servers: "mcp",
  /** The initial memory files. Present only in a brain's own container, which copies them to its workspace. */
  memory: "memory",
} as const;

/** The version of a declaration's schema, and of its YAML form. */
export const SCHEMA_VERSION = 1;
