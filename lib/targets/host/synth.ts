import type { Model } from "../../model/model";
import type { Artifact } from "../artifact";
import { SCRIPT_NAME } from "./host-paths";
import { hostScript } from "./host-script";
import { renderReview } from "./render/review";

export function synthHost(model: Model): Artifact[] {
  return [
    { name: SCRIPT_NAME, content: hostScript(model), mode: 0o755 },
    { name: "commands.txt", content: renderReview(model), mode: 0o644 },
  ];
}
