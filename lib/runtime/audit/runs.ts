import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { ancestorsOf } from "../../model/paths";
import { type Layout, logFolder } from "../../posture/layout";
import { type Action, pathsOf } from "../../targets/host/plan/actions";
import { beforeItWasKept, isStaged } from "../system/our-names";
import { statPath, unlessMissing } from "../system/descriptors";

/*
 * An apply tells the monitor what it is about to change, in a file, so that it works while the monitor is behind or
 * stopped. A change is the run's only if both its path and its time fit.
 */

/** Single paths, and folders with all that is in them. */
interface Reach<Paths> {
  readonly paths: Paths;
  readonly trees: Paths;
}

interface Manifest {
  readonly id: string;
  readonly operator: string;
  readonly pid: number;
  readonly started: number;
  /** Where it may change anything. */
  readonly written: Reach<string[]>;
  /** Where it may change only permissions. Whatever else happened there is somebody else's. */
  readonly permitted: Reach<string[]>;
}

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK = 20;
const WHOLE_TREES = ["sweep", "move", "set-aside", "clone", "update-checkout", "copy-home", "remove-tree"];
const ONLY_PERMISSIONS = ["sweep", "adjust", "set-permissions"];

export interface Announcement {
  readonly id: string;
  /** Notes that the run was still at work now. */
  readonly stillRunning: () => void;
  readonly finished: () => void;
}

export function announceRun(
  layout: Layout,
  operator: string,
  actions: readonly Action[],
  monitored: boolean,
): Announcement {
  const id = randomUUID();
  const folder = logFolder(layout.logs, "state");
  const stat = statPath(folder);
  if (!monitored || stat?.type !== "folder" || stat.uid !== 0)
    return { id, stillRunning: () => undefined, finished: () => undefined };

  const reachOf = (onlyPermissions: boolean): Reach<string[]> => {
    const steps = actions
      .map(({ step }) => step)
      .filter((step) => ONLY_PERMISSIONS.includes(step.do) === onlyPermissions);
    return {
      paths: steps.flatMap(pathsOf),
      trees: steps.filter((step) => WHOLE_TREES.includes(step.do)).flatMap(pathsOf),
    };
  };
  const manifest: Manifest = {
    id,
    operator,
    pid: process.pid,
    started: Date.now(),
    written: reachOf(false),
    permitted: reachOf(true),
  };
  const path = `${folder}/${id}.run`;
  writeFileSync(`${path}.new`, JSON.stringify(manifest));
  renameSync(`${path}.new`, path);
  const stillRunning = (): void => utimesSync(path, new Date(), new Date());
  return { id, stillRunning, finished: () => (stillRunning(), renameSync(path, `${folder}/${id}.done`)) };
}

function matcherOf(reach: Reach<string[]>): (path: string) => boolean {
  const [paths, trees] = [new Set(reach.paths), new Set(reach.trees)];
  return (path) => paths.has(path) || ancestorsOf(path).some((folder) => trees.has(folder));
}

interface Run extends Omit<Manifest, "written" | "permitted"> {
  readonly written: (path: string) => boolean;
  readonly permitted: (path: string) => boolean;
  file: string;
  ended: number;
}

function isAlive(pid: number): boolean {
  return unlessMissing(() => readFileSync(`/proc/${pid}/comm`, "utf8"))?.startsWith("horizon_aios") === true;
}

/** The monitor's side. */
export class Runs {
  private readonly known = new Map<string, Run>();

  constructor(private readonly folder: string) {}

  /** Returns the runs that are new since the last call. */
  refresh(): Pick<Manifest, "id" | "operator">[] {
    const fresh: Run[] = [];
    for (const name of readdirSync(this.folder).filter((one) => /\.(run|done)$/.test(one))) {
      const file = `${this.folder}/${name}`;
      unlessMissing(() => {
        let run = this.known.get(name.replace(/\.\w+$/, ""));
        if (!run) {
          const manifest = JSON.parse(readFileSync(file, "utf8") || "null") as Manifest | null;
          if (!manifest) return rmSync(file);
          run = {
            ...manifest,
            written: matcherOf(manifest.written),
            permitted: matcherOf(manifest.permitted),
            file,
            ended: Infinity,
          };
          this.known.set(run.id, run);
          fresh.push(run);
        }
        run.file = file;
        run.ended = name.endsWith(".run") && isAlive(run.pid) ? Infinity : statSync(file).mtimeMs;
      });
    }
    return fresh;
  }

  /** The run that made a change to `path` between the two times. */
  behind(path: string, earliest: number, latest: number, onlyPermissions: boolean): string | undefined {
    const original = beforeItWasKept(path);
    for (const run of this.known.values()) {
      if (latest < run.started - CLOCK_SLACK || earliest > run.ended + CLOCK_SLACK) continue;
      if (run.written(original) || isStaged(path) || (onlyPermissions && run.permitted(path))) return run.id;
    }
    return undefined;
  }

  /** Drops the runs that ended before the monitor last caught up. */
  forget(caughtUp: number): void {
    for (const run of [...this.known.values()].filter(({ ended }) => ended < caughtUp)) {
      rmSync(run.file, { force: true });
      this.known.delete(run.id);
    }
  }
}
