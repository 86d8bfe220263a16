import { posix } from "node:path";
import { type Fault, label, quoted } from "../model/faults";
import type { BrainModel, Model } from "../model/model";
import { isWithin } from "../model/paths";
import { layoutOf, workspaceOf } from "../posture/layout";
import { harnessOf } from "../workspace/harnesses";

/** Programs, their libraries and certificates, and the kits. */
const COMMON_FOLDERS = ["/usr", "/bin", "/lib", "/dev/null", "/etc/ssl", "/etc/pki", "/etc/horizon_aios/kit"];

/** The paths in text such as `/srv`, `--root=../peer`, `file:///srv` or `/a:/b`, where they can leave the workspace. */
function pathsIn(text: string, workspace: string): string[] {
  const words = text.replace(/\b(file|sqlite):\/\//g, "").replace(/\w+:\/\/\S*/g, "");
  const parts = words.startsWith("/") && !/[:,]\/| \//.test(words) ? [words] : words.split(/[\s:,=]+/);
  return parts
    .filter((part) => /^~?\/|(^|\/)\.\.(\/|$)/.test(part))
    .map((part) => posix.resolve(workspace, part.replace(/^~\//, "")));
}

export function* checkTools({ root }: Model, brain: BrainModel): Iterable<Fault> {
  const fault = (field: string, problem: string, fix: string): Fault => ({
    construct: label("Brain", brain.name),
    field,
    problem,
    fix,
  });
  const { program } = harnessOf(brain);
  for (const kind of ["scripts", "binaries"] as const) {
    for (const name of Object.keys(brain[kind])) {
      if (
        (name === program && typeof brain.harness === "string") ||
        (kind === "binaries" && Object.hasOwn(brain.scripts, name))
      )
        yield fault(`${kind}.${name}`, "is also the name of a script or of the harness", "rename it");
    }
  }
  for (const [key, instead] of Object.entries({ developer_instructions: "instructions", mcp_servers: "mcpServers" })) {
    if (brain.harnessSettings.codex?.[key] !== undefined)
      yield fault(`harnessSettings.codex.${key}`, "is ours to set", `use ${instead}`);
  }

  const workspace = workspaceOf(root, brain.name);
  const reach = [
    workspace,
    `${layoutOf(root).system}/bin`,
    ...brain.grants.map(({ path }) => path),
    `/etc/horizon_aios/kits/${brain.name}`,
    ...COMMON_FOLDERS,
  ];
  for (const [name, { command, env, url, bearerTokenVariable: token }] of Object.entries(brain.mcpServers)) {
    const field = `mcpServers.${name}`;
    if ((command === undefined) === (url === undefined))
      yield fault(field, "is a program or a URL", "give one of command and url");
    else if (command ? token !== undefined : Object.keys(env).length > 0)
      yield fault(field, "env is for a command, and bearerTokenVariable for a url", "remove the other");
    else if (token !== undefined && !Object.hasOwn(brain.secrets, token))
      yield fault(`${field}.bearerTokenVariable`, `${quoted(token)} is not among the brain's secrets`, "add it there");

    for (const path of [...(command?.slice(1) ?? []), ...Object.values(env)].flatMap((one) =>
      pathsIn(one, workspace),
    )) {
      if (reach.some((folder) => isWithin(path, folder))) continue;
      yield fault(
        field,
        `points at ${quoted(path)}, outside the brain's workspace and grants`,
        "grant that path, or name one that it has; if it is no path, start the server from one of the brain's scripts",
      );
    }
  }
}

/** What is declared, and that this brain's harness has no way to take. The harness can change with one word. */
export function* ignoredTools(brain: BrainModel): Iterable<Fault> {
  const { name, ignores } = harnessOf(brain);
  for (const field of ignores.filter((one) => Object.keys(brain[one] ?? {}).length > 0)) {
    yield {
      construct: label("Brain", brain.name),
      field,
      problem: `has no effect on the ${name} harness`,
      fix: "remove it, or choose another harness",
    };
  }
}
