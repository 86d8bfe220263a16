import { existsSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { keptPath, PROGRESS_FILE, TASK_HOME } from "../../long-tasks/protocol";
import { type Progress, progress } from "../../long-tasks/progress";
import { workspaceOf } from "../../posture/layout";
import { closing, readPath, unlessMissing } from "../system/descriptors";

/** What the keeper remembers. On a host, the brain cannot reach it. */
export interface Kept {
  readonly started: number;
  readonly invocation_id: string;
  readonly digest: string;
  /** The last gate that went along the route. */
  readonly gate?: string;
  readonly result?: string;
}

const LARGEST_PROGRESS = 4096;

export class TaskRecords {
  private readonly path: string;

  constructor(
    private readonly root: string,
    private readonly folder: string,
    readonly brain: string,
    readonly job: string,
  ) {
    this.path = keptPath(folder, brain, job);
  }

  kept(): Kept | undefined {
    return unlessMissing(() => JSON.parse(readFileSync(this.path, "utf8")) as Kept);
  }

  /** It must outlast a power cut, or a task would get its time again. */
  keep(kept: Kept): Kept {
    closing(openSync(`${this.path}.new`, "w", 0o600), (file) => {
      writeFileSync(file, JSON.stringify(kept));
      fsyncSync(file);
    });
    renameSync(`${this.path}.new`, this.path);
    closing(openSync(this.folder, "r"), fsyncSync);
    return kept;
  }

  cancel(): void {
    writeFileSync(`${this.path}.cancel`, "");
  }

  isCancelled(): boolean {
    return existsSync(`${this.path}.cancel`);
  }

  /** The brain may have put anything there, and no error may repeat it. */
  progress(): Progress | undefined {
    try {
      const path = `${workspaceOf(this.root, this.brain)}/${TASK_HOME}/${this.job}/${PROGRESS_FILE}`;
      return progress.safeParse(JSON.parse(readPath(path, LARGEST_PROGRESS)?.toString() ?? "")).data;
    } catch {
      return undefined;
    }
  }

  state(): "waiting" | "running" | "paused" | "succeeded" | "failed" {
    const kept = this.kept();
    if (!kept) return "waiting";
    if (kept.result !== undefined) return kept.result === "success" ? "succeeded" : "failed";
    return this.progress()?.gate ? "paused" : "running";
  }
}
