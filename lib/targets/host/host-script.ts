import { readFileSync } from "node:fs";
import type { Model } from "../../model/model";
import { renderScript } from "./render/script";

/** `lib/runtime`, as the build bundled it. */
export function runtimeProgram(): string {
  return readFileSync(require.resolve("#runtime"), "utf8");
}

export function hostScript(model: Model): string {
  return renderScript(runtimeProgram(), model);
}
