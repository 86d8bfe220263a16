import { workspaceOf } from "../../posture/layout";
import { LOAD_VERDICTS, verdictFile } from "../../workspace/load-line";
import { readPath } from "../system/descriptors";

/** What a prompt job's launcher noted. The file is the brain's, so only a known word is taken from it. */
export function loadVerdict(root: string, brain: string, job: string): string {
  try {
    const word = readPath(`${workspaceOf(root, brain)}/${verdictFile(job)}`, 64)
      ?.toString()
      .trim();
    return LOAD_VERDICTS.find((one) => one === word) ?? "missing";
  } catch {
    return "missing";
  }
}
