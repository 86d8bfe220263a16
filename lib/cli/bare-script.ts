import { compileDeclaration } from "../compiler/compile";
import { hostScript } from "../targets/host/host-script";

/** For a command that needs to know only where the install is. */
export function scriptAt(root: string): string {
  return hostScript(compileDeclaration({ id: "aios", props: { root }, brains: [], projects: [], monitors: [] }));
}
