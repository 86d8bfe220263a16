import { KIT } from "../../core/layout";
import { contentOf } from "../../core/sources";
import type { BrainModel, FileTool, JobModel, Model } from "../../model/model";
import { ghFiles } from "../git/kit";
import { type KitFile, kitScript } from "../harnesses/harness";
import { modelGroups, resolveModelGroup, taskRoutes } from "../harnesses/model-groups";
import { harnessOf } from "../harnesses/registry";
import { taskFiles } from "../long-tasks/kit";
import { sshFiles } from "../network/ssh";
import { effectiveTeams } from "../teams/cascade";
import { renderTeamFile } from "../teams/team-file";
import { binaryPath } from "./installers";
import { instructionsOf, type LocalTexts } from "./instructions";
import { serverFiles } from "./mcp";

export function filesBelow(folder: string, tool: Pick<FileTool, "files"> | undefined): KitFile[] {
  return (tool?.files ?? []).map((file) => ({
    path: `${folder}/${file.path}`,
    content: contentOf(file),
    executable: file.executable,
  }));
}

/** The team and model files, which a model reads on demand. Without a brain, the versions for humans. */
export function referenceFiles(model: Model, brain?: BrainModel): KitFile[] {
  return [
    { path: KIT.teams, content: renderTeamFile(effectiveTeams(model, brain), model.teamFlags) },
    { path: KIT.models, content: renderModelFile(model, brain) },
  ];
}

/** The only jobs that a kit depends on, so that pods which differ in others can share one. */
export const shapesKit = ({ task, secrets }: JobModel): boolean =>
  task !== undefined || Object.keys(secrets).length > 0;

/** A brain's rules and tools. `kit` is where the target puts them. */
export function kitFiles(model: Model, whole: BrainModel, kit: string, local?: LocalTexts): KitFile[] {
  const brain = { ...whole, jobs: whole.jobs.filter(shapesKit) };
  const instructions = instructionsOf(model, brain, local);
  const gh = ghFiles(brain, kit);
  const binaries = Object.entries(brain.binaries).map(([name, binary]) =>
    kitScript(`${KIT.bin}/${name}`, `exec ${binaryPath(name, binary)} "$@"`),
  );
  return [
    { path: KIT.instructions, content: instructions },
    ...referenceFiles(model, brain),
    ...Object.entries(brain.skills).flatMap(([name, skill]) => filesBelow(`${KIT.skills}/${name}`, skill)),
    ...Object.entries(brain.knowledge).flatMap(([name, folder]) => filesBelow(`${KIT.knowledge}/${name}`, folder)),
    ...Object.values(brain.scripts).flatMap((one) => filesBelow(KIT.bin, one)),
    ...binaries.filter(({ path }) => !gh.some((one) => one.path === path)),
    ...gh,
    ...sshFiles(brain, kit),
    ...serverFiles(brain, kit),
    ...taskFiles(brain),
    ...harnessOf(brain).files({
      model,
      brain,
      kit,
      instructions,
      modelOf: (group) => resolveModelGroup(model, brain, group),
    }),
  ];
}

/** Renders the model groups in the format of Horizon AIOS's model preferences file. */
function renderModelFile(model: Model, brain?: BrainModel): string {
  const groups = [...modelGroups(model, brain)].map(([name, members]) => [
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
    ...[...taskRoutes(model, brain)].map(([tasks, group]) => `- ${tasks} -> #${group}`),
    "",
  ].join("\n");
}
