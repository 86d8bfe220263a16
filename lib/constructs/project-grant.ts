import type { Construct } from "constructs";
import { Declared, inside } from "./declared";

export interface ProjectGrantOptions {
  /** Why the brain needs it. It goes into the brain's provisioning record. */
  readonly reason: string;
  /**
   * The name of the link in the workspace.
   * @default the last name of the path
   */
  readonly link?: string;
}

export interface ProjectGrantProps extends ProjectGrantOptions {
  /** `write` includes reading. */
  readonly access: "read" | "write";
}

/** Lets one brain reach one project. The id is a folder under `projects/`, made when missing, or an absolute path. */
export class ProjectGrant extends Declared<ProjectGrantProps> {
  constructor(scope: Construct, id: string, props: ProjectGrantProps) {
    super("ProjectGrant", inside("Brain", scope, "ProjectGrant", id), id, props);
  }
}
