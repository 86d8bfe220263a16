import { own } from "../model/collections";
import type { BrainModel, Values } from "../model/model";
import { type Layout, workspaceOf } from "../posture/layout";
import { KIT } from "./kit-paths";

export function installEnvironment({ root, system, sbin, etc, logs, projects }: Layout): Record<string, string> {
  return {
    HORIZON_ROOT: root,
    HORIZON_SYSTEM: system,
    HORIZON_BIN: `${system}/bin`,
    HORIZON_SBIN: sbin,
    HORIZON_SKILLS_BIN: `${system}/skills_bin`,
    HORIZON_ETC: etc,
    HORIZON_DOCS: `${system}/documentation`,
    HORIZON_SOUNDS: `${system}/sounds`,
    HORIZON_LOGS: logs,
    HORIZON_USRBIN: `${root}/usrbin`,
    HORIZON_PROJECTS: projects,
  };
}

export function kitEnvironment(kit: string): Record<string, string> {
  return { HORIZON_KIT: kit, HORIZON_TEAMS: `${kit}/${KIT.teams}`, HORIZON_MODELS: `${kit}/${KIT.models}` };
}

export function brainEnvironment(
  root: string,
  brain: BrainModel,
  kit: string,
  params: Values["params"],
): Record<string, string> {
  const workspace = workspaceOf(root, brain.name);
  const declared = Object.entries(brain.env).map(([name, value]): [string, string] => [
    name,
    typeof value === "string" ? value : (own(params, value.param) ?? ""),
  ]);
  return {
    HORIZON_BRAIN_NAME: brain.name,
    HORIZON_BRAIN_HOME: workspace,
    BRAIN_HOME: workspace,
    ...kitEnvironment(kit),
    // The directory decides such an account's home, so git is told where its settings are.
    ...(brain.directoryAccount && { GIT_CONFIG_GLOBAL: `${workspace}/.gitconfig` }),
    ...Object.fromEntries(declared),
  };
}
