import { join, quote } from "shlex";
import { mapValues } from "../model/collections";
import type { BrainModel, FileTool, Model } from "../model/model";
import { groupsOf, taskRoutesOf } from "../model/model-groups";
import { contentOf } from "../model/stored-file";
import { teamsOf } from "../teams/cascade";
import { renderTeamFile } from "../teams/team-file";
import { harnessOf } from "./harnesses";
import type { KitFile } from "./harnesses/harness";
import { instructionsOf, type LocalTexts } from "./instructions";
import { KIT } from "./kit-paths";
import { taskFiles } from "./long-task-kit";
import { binaryPath } from "./programs";

export function filesBelow(folder: string, tool: Pick<FileTool, "files"> | undefined): KitFile[] {
  return (tool?.files ?? []).map((file) => ({
    path: `${folder}/${file.path}`,
    content: contentOf(file),
    executable: file.executable,
  }));
}

const script = (path: string, body: string): KitFile => ({ path, content: `#!/bin/sh\n${body}\n`, executable: true });

/** A server starts from a script, since a harness would expand `${…}` in its arguments. */
function serverFiles({ mcpServers }: BrainModel, kit: string): KitFile[] {
  if (Object.keys(mcpServers).length === 0) return [];
  const listed = mapValues(mcpServers, ({ url, bearerTokenVariable: token }, name) =>
    url === undefined
      ? { command: `${kit}/${KIT.servers}/${name}`, args: [] }
      : { type: "http", url, headers: token && { Authorization: `Bearer \${${token}}` } },
  );
  return [
    { path: KIT.mcp, content: `${JSON.stringify({ mcpServers: listed }, null, 2)}\n` },
    ...Object.entries(mcpServers).flatMap(([name, { command, env }]) => {
      const exports = Object.entries(env).map(([variable, value]) => `export ${variable}=${quote(value)}\n`);
      return command
        ? [script(`${KIT.servers}/${name}`, `${exports.join("")}cd "$BRAIN_HOME" && exec ${join([...command])}`)]
        : [];
    }),
  ];
}

/** What a model reads on demand. With no brain, what humans get. */
export function referenceFiles(model: Model, brain?: BrainModel): KitFile[] {
  return [
    { path: KIT.teams, content: renderTeamFile(teamsOf(model, brain), model.teamFlags) },
    { path: KIT.models, content: renderModelFile(model, brain) },
  ];
}

/** A brain's rules and tools. `kit` is where the target puts them. */
export function kitFiles(model: Model, brain: BrainModel, kit: string, local?: LocalTexts): KitFile[] {
  const instructions = instructionsOf(model, brain, local);
  return [
    { path: KIT.instructions, content: instructions },
    ...referenceFiles(model, brain),
    ...Object.entries(brain.skills).flatMap(([name, skill]) => filesBelow(`${KIT.skills}/${name}`, skill)),
    ...Object.entries(brain.knowledge).flatMap(([name, folder]) => filesBelow(`${KIT.knowledge}/${name}`, folder)),
    ...Object.values(brain.scripts).flatMap((one) => filesBelow(KIT.bin, one)),
    ...Object.entries(brain.binaries).map(([name, binary]) =>
      script(`${KIT.bin}/${name}`, `exec ${binaryPath(name, binary)} "$@"`),
    ),
    ...serverFiles(brain, kit),
    ...taskFiles(brain),
    ...harnessOf(brain).files({ model, brain, kit, instructions }),
  ];
}

/** In the form of the model preferences of Horizon AIOS. A model reads it on demand. */
function renderModelFile(model: Model, brain?: BrainModel): string {
  const groups = [...groupsOf(model, brain)].map(([name, members]) => [
    `### #${name}`,
    ...members.map((one) => `- ${one}`),
    "",
  ]);
  return [
    "# Model preferences\n",
    "Give a delegated task the first member of its group that your harness can run. If none can, use your own model.\n",
    "## Model Groups\n",
    ...groups.flat(),
    "## Task-Class Routing\n",
    ...[...taskRoutesOf(model, brain)].map(([tasks, group]) => `- ${tasks} -> #${group}`),
    "",
  ].join("\n");
}
