import { join } from "shlex";
import { groupBy, mapValues } from "../../model/collections";
import { modelIn } from "../../model/model-groups";
import { permissionRules } from "../../policy/verdicts";
import { INSTRUCTION_FILES, layoutOf, workspaceOf } from "../../posture/layout";
import { declaredTeamsOf } from "../../teams/cascade";
import { subagentFiles } from "../../teams/subagents";
import { KIT } from "../kit-paths";
import { npmInstaller } from "../programs";
import { type Harness, type KitFile, modelFlag, type Setting } from "./harness";
import { mergeSettings } from "./settings";
import { wrapper } from "./wrapper";

const SETTINGS = "claude-settings.json";
/** The files of a kit that carry a verdict to the harness. */
export const CLAUDE_GATE_FILES = [SETTINGS, `${KIT.bin}/claude`];
const DEFAULT_TURNS = 50;
const DEFAULT_BUDGET_USD = 5;
/** The account is the boundary, so a job may use the ordinary tools within it. */
const DEFAULT_TOOLS = ["Bash", "Edit", "Glob", "Grep", "Read", "Write", "Skill"];

/** In the `env` of other settings, each of these would undo our rules or our hooks. */
const UNDOING = ["CLAUDE_CODE_EXTRA_BODY", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_SIMPLE"];

const DISTRUST = `# With nobody to ask, it would run the hooks that any writer of this folder left there.
[ -t 1 ] && case " $* " in *" -p "* | *" --print "*) false ;; esac || set -- --setting-sources=user "$@"`;

/** A subagent does not get what was appended to the system prompt. */
const TELL_SUBAGENT =
  'console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "SubagentStart", additionalContext: fs.readFileSync(process.argv[1], "utf8") } }))';

const asCommand = (argv: readonly string[]): object => ({ type: "command", command: join([...argv]) });
const asPattern = (path: string): string => path.replace(/[*?[\]{}()!+@|]/g, "\\$&");

function settingsOf({ model, brain, kit }: Setting): object {
  const hooks = [
    {
      event: "SubagentStart",
      matcher: undefined,
      command: ["node", "-e", TELL_SUBAGENT, `${kit}/${KIT.instructions}`],
    },
    ...Object.values(brain.hooks),
  ];
  const byEvent = Object.fromEntries(groupBy(hooks, ({ event }) => event));
  const copies = [
    ...layoutOf(model.root).canon,
    ...INSTRUCTION_FILES.map((name) => `${workspaceOf(model.root, brain.name)}/${name}`),
  ];
  const { allow, ask: asked = [], deny: denied = [] } = brain.permissions ?? {};
  const ask = [...asked, ...permissionRules(model, brain, "confirm")];
  const deny = [...denied, ...permissionRules(model, brain, "deny")];
  return {
    // The brain's own settings could exclude a CLAUDE.md, so the rules come by flag, and these would repeat them.
    claudeMdExcludes: copies.map(asPattern),
    permissions: { allow, ask, deny, additionalDirectories: [kit, ...brain.grants.map(({ path }) => path)] },
    disableAllHooks: false,
    hooks: mapValues(byEvent, (some) => some.map(({ matcher, command }) => ({ matcher, hooks: [asCommand(command)] }))),
    statusLine: brain.statusLine && asCommand(brain.statusLine.command),
    env: {
      ...Object.fromEntries(UNDOING.filter((name) => !Object.hasOwn(brain.env, name)).map((name) => [name, ""])),
      ...(model.harnesses["claude-code"] && { DISABLE_AUTOUPDATER: "1" }),
    },
  };
}

function files(setting: Setting): KitFile[] {
  const { model, brain, kit } = setting;
  const settings = mergeSettings(settingsOf(setting), brain.harnessSettings["claude-code"]);
  const subagents = subagentFiles(declaredTeamsOf(model, brain), (group) => modelIn(model, brain, group));
  const isPlugin = Object.keys({ ...brain.skills, ...subagents }).length > 0;
  // With "=", as some of these flags would take the arguments after them too.
  const flags = [
    `--settings=${kit}/${SETTINGS}`,
    `--append-system-prompt-file=${kit}/${KIT.instructions}`,
    // --add-dir would bring skills and subagents too, but asks for trust in each interactive run.
    ...(isPlugin ? [`--plugin-dir=${kit}`] : []),
    ...(Object.keys(brain.mcpServers).length > 0 ? [`--mcp-config=${kit}/${KIT.mcp}`] : []),
    "--strict-mcp-config",
  ];
  return [
    wrapper(setting, "claude", `${DISTRUST}\nset -- ${join(flags)} "$@"`),
    { path: SETTINGS, content: `${JSON.stringify(settings, null, 2)}\n` },
    ...Object.entries(subagents).map(([name, content]) => ({ path: `agents/${name}`, content })),
    ...(isPlugin ? [{ path: ".claude-plugin/plugin.json", content: '{ "name": "kit" }\n' }] : []),
  ];
}

export const claudeCode: Harness = {
  name: "claude-code",
  program: "claude",
  jobOptions: ["model", "maxTurns", "maxBudgetUsd", "allowedTools"],
  ignores: [],
  installer: (version) => npmInstaller(`@anthropic-ai/claude-code@${version}`, "claude"),
  files,
  headless: ({ permissions, mcpServers }, job, model) => {
    const ordinary = [...DEFAULT_TOOLS, ...Object.keys(mcpServers).map((name) => `mcp__${name}`)];
    const tools = job.allowedTools ?? (permissions?.allow ? [] : ordinary);
    return join([
      ...["claude", "-p", "--output-format", "json", "--permission-mode", "dontAsk", ...modelFlag(model)],
      ...["--max-turns", `${job.maxTurns ?? DEFAULT_TURNS}`],
      ...["--max-budget-usd", `${job.maxBudgetUsd ?? DEFAULT_BUDGET_USD}`],
      ...(tools.length > 0 ? [`--allowedTools=${tools.join(",")}`] : []),
    ]);
  },
};
