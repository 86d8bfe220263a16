import type { BrainModel } from "../model/model";
import { BRAND, MANAGED_GITCONFIG } from "../posture/layout";

/** Git refuses a repository that somebody else owns, unless the user's own configuration names it. */
export function managedGitconfig(
  brain: BrainModel,
  workspace: string,
  repositoriesIn: (folder: string) => string[],
): string {
  // A clone names its source as it was typed. Only git 2.46 and later read `/*` as every repository below a folder.
  const trusted = brain.grants.flatMap(({ path, link }) => [
    ...["", ...repositoriesIn(path).map((name) => `/${name}`)].flatMap((inner) => [
      path + inner,
      `${path}${inner}/.git`,
      `${workspace}/${link}${inner}/.git`,
    ]),
    `${path}/*`,
  ]);
  const lines = trusted.map((path) => `\tdirectory = "${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`);
  return `# ${BRAND}: the projects that this brain was granted. Written by horizon-iac.\n[safe]\n${lines.join("")}`;
}

/** The lines that the brain's own `.gitconfig` needs. */
export function gitconfigInclude(): string {
  return `[include]\n\tpath = ${MANAGED_GITCONFIG}\n`;
}
