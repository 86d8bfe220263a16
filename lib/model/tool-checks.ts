import { posix } from "node:path";
import { layoutOf, workspaceOf } from "../posture/layout";
import { harnessOf } from "../workspace/harnesses";
import { type Fault, label, quoted } from "./faults";
import type { BrainModel, Model } from "./model";
import { isWithin } from "./paths";

/** Where programs and their libraries are. */
const PROGRAM_FOLDERS = ["/usr", "/bin", "/lib", "/dev/null"];

/** The path in an argument such as `/srv`, `--root=../peer` or `file:///srv`, if it can leave the workspace. */
function pathIn(argument: string, workspace: string): string | undefined {
  const text = argument.replace(/^--?[\w-]+=/, "").replace(/^(file|sqlite):\/\//, "");
  if (/^\/|(^|\/)\.\.(\/|$)/.test(text) || /^~\//.test(text)) return posix.resolve(workspace, text.replace(/^~\//, ""));
  return undefined;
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

  const workspace = workspaceOf(root, brain.name);
  const reach = [
    workspace,
    `${layoutOf(root).system}/bin`,
    ...brain.grants.map(({ path }) => path),
    ...PROGRAM_FOLDERS,
  ];
  for (const [name, { command, env, url, bearerTokenVariable: token }] of Object.entries(brain.mcpServers)) {
    const field = `mcpServers.${name}`;
    if ((command === undefined) === (url === undefined))
      yield fault(field, "is a program or a URL", "give one of command and url");
    else if (command ? token !== undefined : Object.keys(env).length > 0)
      yield fault(field, "env is for a command, and bearerTokenVariable for a url", "remove the other");
    else if (token !== undefined && !Object.hasOwn(brain.secrets, token))
      yield fault(`${field}.bearerTokenVariable`, `${quoted(token)} is not among the brain's secrets`, "add it there");

    for (const path of [...(command ?? []), ...Object.values(env)].flatMap((one) => pathIn(one, workspace) ?? [])) {
      if (reach.some((folder) => isWithin(path, folder))) continue;
      yield fault(
        field,
        `points at ${quoted(path)}, outside the brain's workspace and grants`,
        "grant that path, or name one that it has",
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
