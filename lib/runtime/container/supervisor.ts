import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { Cron } from "croner";
import { IMAGE, TASK_FAILED } from "../../targets/container/image-paths";
import { EXIT } from "../../targets/host/report";
import { type Site, statusOf } from "./site";

const DAEMON_PAUSE = 5_000;

/** Our own program, with these arguments. */
export function ourselves(...args: string[]): string[] {
  return [process.execPath, IMAGE.program, ...args];
}

/** What systemd's timers and services are to a host. Each run is a process, so that none can block another. */
export class Supervisor {
  private readonly children = new Set<ChildProcess>();
  private stopping = false;

  constructor() {
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => void this.stop(0));
    setInterval(() => undefined, 3_600_000);
  }

  /** Starts it again whenever it ends. */
  keep(argv: readonly string[], pause: number, ended: () => void = () => undefined): void {
    this.start(argv, () => {
      ended();
      setTimeout(() => this.keep(argv, pause, ended), pause);
    });
  }

  /** With `stamp`, a run that was missed since that file was written is made up for now. */
  schedule(argv: readonly string[], cron: string, timezone?: string, stamp?: string): void {
    const note = (): void => void (stamp && writeFileSync(stamp, `${new Date().toISOString()}\n`));
    const fire = (): void => (note(), void this.start(argv));
    const timer = new Cron(cron, { timezone }, fire);
    const last = stamp === undefined ? undefined : statSync(stamp, { throwIfNoEntry: false })?.mtime;
    const due = last && timer.nextRun(last);
    if (due && due.getTime() < Date.now()) fire();
    else if (!last) note();
  }

  runJobsOf({ brains, state }: Site): void {
    for (const { name: brain, jobs } of brains) {
      for (const { name, timing, timeZone, catchUp, task } of jobs) {
        const argv = ourselves("job", brain, name);
        if (task) this.keepToResult(argv);
        else if (timing.restarts) this.keep(argv, DAEMON_PAUSE);
        else if (timing.cron)
          this.schedule(argv, timing.cron, timeZone, catchUp ? `${state}/${brain}-${name}.due` : undefined);
      }
    }
  }

  /** The container ends when this does, and with its status. */
  lead(argv: readonly string[], env?: NodeJS.ProcessEnv): void {
    this.start(argv, (status) => void this.stop(status), env, ["inherit", "inherit"]);
  }

  /** The container fails when this ends. Its output is the caller's to read. */
  need(argv: readonly string[]): ChildProcess | undefined {
    return this.start(argv, (status) => void this.stop(status || 1), undefined, ["ignore", "pipe"]);
  }

  private keepToResult(argv: readonly string[]): void {
    this.start(argv, (status) => {
      if (status !== EXIT.clean && status !== TASK_FAILED) setTimeout(() => this.keepToResult(argv), DAEMON_PAUSE);
    });
  }

  private start(
    [program = "", ...args]: readonly string[],
    ended?: (status: number) => void,
    env?: NodeJS.ProcessEnv,
    streams: [input: IOType, output: IOType] = ["ignore", "inherit"],
  ): ChildProcess | undefined {
    if (this.stopping) return undefined;
    const child = spawn(program, args, { env, stdio: [...streams, "inherit"] });
    this.children.add(child);
    child.on("error", ({ message }) => console.error(`${program}: ${message}`));
    child.on("close", (code, signal) => {
      this.children.delete(child);
      if (!this.stopping) ended?.(statusOf(code, signal));
    });
    return child;
  }

  private async stop(status: number): Promise<void> {
    if (this.stopping) return;
    this.stopping = true;
    await Promise.all([...this.children].map((child) => (child.kill(), once(child, "close"))));
    process.exit(status);
  }
}
