import type { Construct } from "constructs";
import { Declared, inside } from "./declared";
import type { ScopeProps } from "./scope-props";

export interface ProjectProps extends ScopeProps {
  /**
   * An enrolled human, or root.
   * @default the folder's present owner; a new folder takes its parent's
   */
  readonly owner?: string;
  /** A repository to clone into the folder. Updates never discard local work. */
  readonly git?: string;
  /**
   * A branch, a tag or a full commit id.
   * @default the repository's default branch
   */
  readonly ref?: string;
  /** The name of a secret that holds an SSH private key. */
  readonly deployKey?: string;
  /**
   * The git server's SSH host key.
   * @default the one in root's known_hosts on the target
   */
  readonly hostKey?: string;
}

/** Gives a project folder an owner or a source. The id is a folder under `projects/`, or an absolute path. */
export class Project extends Declared<ProjectProps> {
  constructor(scope: Construct, id: string, props: ProjectProps = {}) {
    super("Project", inside("HorizonInstall", scope, "Project", id), id, props);
  }
}
