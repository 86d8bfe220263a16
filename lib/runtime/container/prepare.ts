import { existsSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { isHorizonError } from "../../model/faults";
import { layoutOf } from "../../posture/layout";
import type { BrainSpec } from "../../targets/container/brain-spec";
import { PROXY_PORT } from "../../targets/container/companion";
import { IMAGE, STAGED, STAGING } from "../../targets/container/image-paths";
import { EXIT } from "../../targets/host/report";
import { companionObjectName, serviceVariable, SYSTEM, WORKSPACE } from "../../targets/kubernetes/names";
import { codeOf } from "../system/descriptors";
import { attempt, run } from "../system/programs";
import { fillProject } from "./clone";
import { stopContainer } from "./site";
import { moved, readBrainLayer, writeTree } from "./tree";
import { readSecrets } from "./values";

function lockClaim(claim: string, uid: number): void {
  try {
    run(["flock", "3"], { descriptors: [openSync(`${claim}/prepare.lock`, "a", 0o600)] });
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    stopContainer(
      "storage",
      `uid ${uid} cannot write the workspace claim`,
      "use storage that honours fsGroup, and keep the brain's uid as it was",
    );
  }
}

function proxyOf({ brain, companion }: BrainSpec): string | undefined {
  const host = process.env[serviceVariable(companionObjectName(brain.name))];
  return companion?.limited && host ? `http://${host}:${PROXY_PORT}` : undefined;
}

/** A pod's first container. It has the brain's uid, and none of the brain's files or variables. */
export function preparePod(spec: BrainSpec, forJob: boolean): number {
  const { install, uid, projectFolders, secretFiles } = spec;
  const system = `${STAGING}/${SYSTEM}/${STAGED.system}`;
  // After a node's restart the copy is still there, closed to its owner.
  attempt(["chmod", "-R", "u+rwX", system]);
  writeTree(moved(readBrainLayer(install.root).entries, layoutOf(install.root).system, system));

  const claim = `${STAGING}/${WORKSPACE}`;
  lockClaim(claim, uid);
  for (const name of [STAGED.workspace, `${STAGED.workspace}/.claude`, STAGED.claude])
    mkdirSync(`${claim}/${name}`, { recursive: true, mode: 0o700 });
  const secrets = readSecrets(secretFiles);
  for (const { folder, project } of projectFolders) {
    mkdirSync(folder, { recursive: true });
    try {
      fillProject(folder, project, existsSync(`${folder}.opened`), secrets, proxyOf(spec));
    } catch (error) {
      if (!forJob || !isHorizonError(error)) throw error;
      writeFileSync(IMAGE.unprepared, error.message);
      continue;
    }
    writeFileSync(`${folder}.opened`, "");
  }
  return EXIT.clean;
}
