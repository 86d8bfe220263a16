import { readFileSync } from "node:fs";
import type { Model } from "../../model/model";
import type { Artifact } from "../artifact";
import { SCRIPT_NAME } from "./host-paths";
import { renderReview } from "./render/review";
import { renderScript } from "./render/script";

/** `lib/runtime`, as the build bundled it. */
export function runtimeProgram(): string {
  return readFileSync(require.resolve("#runtime"), "utf8");
}

export function hostScript(model: Model): string {
  return renderScript(runtimeProgram(), model);
}

export function synthHost(model: Model): Artifact[] {
  return [
    { name: SCRIPT_NAME, content: hostScript(model), mode: 0o755 },
    { name: "commands.txt", content: renderReview(model), mode: 0o644 },
  ];
}
