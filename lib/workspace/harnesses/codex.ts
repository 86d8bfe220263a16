import { join, quote } from "shlex";
import { stringify } from "smol-toml";
import { mapValues, unique } from "../../model/collections";
import { secretUsesOf } from "../../model/model";
import { apiOf } from "../../network/apis";
import { BRAND, layoutOf, workspaceOf } from "../../posture/layout";
import { KIT } from "../kit-paths";
import { npmInstaller } from "../programs";
import { type Harness, type KitFile, modelFlag, type Setting } from "./harness";
import { mergeSettings } from "./settings";
import { LINK_FUNCTION, wrapper } from "./wrapper";

/** How much of its AGENTS.md files Codex reads by default. */
export const CODEX_LIMIT = 32 * 1024;

/** The subcommands that refuse a profile. */
const WITHOUT_PROFILE =
  "login|logout|plugin|app-server|remote-control|completion|update|doctor|debug|features|help|exec-server|migrate-rollouts|agents|apply|cloud";

function profileOf({ model, brain, kit, instructions }: Setting, inWorkspace: boolean): string {
  // Codex hands a server only the variables that are named.
  const variables = unique([
    "HORIZON_KIT",
    "BRAIN_HOME",
    ...Object.keys(brain.env),
    ...secretUsesOf(brain).map(({ variable }) => variable),
  ]);
  const ours = {
    // Unlike AGENTS.md, this holds in any folder, has no limit, and outranks the brain's own config.toml.
    developer_instructions: instructions,
    project_doc_max_bytes: inWorkspace ? 0 : undefined,
    check_for_update_on_startup: model.harnesses.codex === undefined ? undefined : false,
    mcp_servers: mapValues(brain.mcpServers, ({ url, bearerTokenVariable }, name) => ({
      ...(url === undefined
        ? { command: `${kit}/${KIT.servers}/${name}`, env_vars: variables }
        : { url, bearer_token_env_var: bearerTokenVariable }),
      // Otherwise the first request may go before the server has started, or hide its tools.
      required: true,
      omit_tools_from: ["deferred"],
    })),
  };
  return `${stringify(mergeSettings(ours, brain.harnessSettings.codex))}\n`;
}

function files(setting: Setting): KitFile[] {
  const { model, brain, kit } = setting;
  // Codex does not read this variable, and only the target knows its value.
  const hasGateway = brain.apis.some((api) => apiOf(api).urlVariables.includes("OPENAI_BASE_URL"));
  const gateway = hasGateway ? ' --config "openai_base_url=$OPENAI_BASE_URL"' : "";
  const prepare = `${LINK_FUNCTION}
home=\${CODEX_HOME:-$HOME/.codex}
# In the workspace, AGENTS.md would repeat the rules.
if [ . -ef ${quote(workspaceOf(model.root, brain.name))} ]; then profile=workspace; else profile=elsewhere; fi
link ${kit}/codex-$profile.toml "$home/horizon_aios_$profile.config.toml"
link ${kit}/${KIT.skills} "$home/skills/horizon_aios_own"
link ${quote(`${layoutOf(model.root).system}/skills_bin`)} "$home/skills/horizon_aios"
for argument; do
  case $argument in -p | --profile | --profile=*) echo "${BRAND}: a brain's Codex has its profile from the declaration. Fix: use harnessSettings." >&2; exit 2 ;; esac
done
case \${1:-} in ${WITHOUT_PROFILE}) ;; *) set -- --profile "horizon_aios_$profile"${gateway} "$@" ;; esac`;
  return [
    wrapper(setting, "codex", prepare),
    { path: "codex-workspace.toml", content: profileOf(setting, true) },
    { path: "codex-elsewhere.toml", content: profileOf(setting, false) },
  ];
}

export const codex: Harness = {
  name: "codex",
  program: "codex",
  jobOptions: ["model"],
  ignores: ["permissions", "hooks", "statusLine"],
  installer: (version) => npmInstaller(`@openai/codex@${version}`, "codex"),
  files,
  headless: ({ harnessSettings }, _, model) => {
    // The account is the boundary. Codex's own sandbox cannot start in a container, and forbids commits.
    const { sandbox_mode: mode } = harnessSettings.codex ?? {};
    const sandbox = typeof mode === "string" ? mode : "danger-full-access";
    return join(["codex", "exec", "--sandbox", sandbox, "--skip-git-repo-check", ...modelFlag(model), "-"]);
  },
};
