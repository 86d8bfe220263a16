import { quote } from "shlex";
import { layoutOf } from "../../posture/layout";
import { KIT } from "../kit-paths";
import type { Harness, KitFile, Setting } from "./harness";
import { LINK_FUNCTION, wrapper } from "./wrapper";

function files(setting: Setting): KitFile[] {
  const { model, brain, kit } = setting;
  const prepare = [
    LINK_FUNCTION,
    Object.keys(brain.mcpServers).length > 0
      ? `link ${kit}/${KIT.mcp} "$HOME/.openhands/mcp.json"`
      : '[ -e "$HOME/.openhands/mcp.json" ] || rm -f "$HOME/.openhands/mcp.json"',
    `link ${quote(`${layoutOf(model.root).system}/skills_bin`)} "$HOME/.openhands/skills"`,
    ...Object.keys(brain.skills).map((name) => `link ${kit}/${KIT.skills}/${name} "$HOME/.agents/skills/${name}"`),
  ];
  return [wrapper(setting, "openhands", prepare.join("\n"))];
}

export const openhands: Harness = {
  name: "openhands",
  program: "openhands",
  jobOptions: ["model"],
  readsWorkspace: true,
  ignores: ["permissions", "hooks", "statusLine"],
  installer: (version) => ({
    requires: [],
    script: `command -v uv >/dev/null || stop "OpenHands is installed with uv, which is missing. Fix: install uv first."
UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin UV_PYTHON_INSTALL_DIR=$PWD/python \\
  uv tool install --python 3.12 openhands==${version}`,
  }),
  files,
  // It takes its task from a file, and heeds the LLM_ variables only when told to.
  headless: (_, __, model) =>
    `{ task=$(mktemp) && cat >"$task" && ${model === undefined ? "" : `LLM_MODEL=${quote(model)} `}openhands --headless --json --override-with-envs --file "$task"; }`,
};
