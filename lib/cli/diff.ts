import { diffAccess } from "../review/diff";
import { diffAsMarkdown, diffAsText } from "../review/diff-text";
import { EXIT } from "../targets/host/report";
import { loadModel } from "./load";
import { print, printJson } from "./output";

interface DiffOptions {
  readonly format: "text" | "json" | "markdown";
  readonly json?: boolean;
}

export async function diff(oldFile: string, newFile: string, { format, json }: DiffOptions): Promise<void> {
  const old = oldFile === "/dev/null" ? undefined : await loadModel(oldFile);
  const changes = diffAccess(old, await loadModel(newFile));
  const widens = changes.some(({ effect }) => effect === "widens");
  const status = widens ? EXIT.pending : EXIT.clean;
  process.exitCode = status;
  if (json || format === "json") printJson({ status, widens, changes });
  else if (format === "markdown") process.stdout.write(diffAsMarkdown(changes));
  else print(diffAsText(changes));
}
