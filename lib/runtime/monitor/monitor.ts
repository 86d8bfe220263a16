import { readFileSync } from "node:fs";
import { chunks } from "../../core/collections";
import { layoutOf, logFolder } from "../../core/layout";
import type { Model } from "../../model/model";
import { readAnchor } from "../audit/anchors";
import { Chain, type Fields } from "../audit/chain";
import { AnnouncedApplies } from "../audit/applies";
import { fits } from "../linux/errors";
import { attempt } from "../linux/programs";
import { isStaged } from "../linux/temporary";
import { bytesOf } from "../linux/raw-paths";
import { toEvents, type FileEvent, pathFields } from "./events";
import { StateFile } from "./memory";
import { Scope, type Watch, watchesOf } from "./scope";
import { type Difference, Tree } from "./tree";

/** Hints that arrive within this time are looked at together. */
const SETTLE = 25;
const HEARTBEAT = 5_000;
/** Finds what inotify never reports: writes through a memory map, a hard link or another machine. */
const FULL_COMPARISON = 10 * 60_000;
const RECORDS_PER_WRITE = 2000;

/** Logs every change to the watched folders. Any failure but a full disk ends it: it is restarted, and catches up. */
export class Monitor {
  private readonly scope: Scope;
  private readonly tree: Tree;
  private readonly chain: Chain;
  private readonly memory: StateFile;
  private readonly runs: AnnouncedApplies;
  /**
   * fs.watch hides the kernel's overflow notice. But Node empties the queue in one go, so an overflow shows as a
   * queue's worth of events in one turn of the event loop. Half of that counts, as Node drops some events itself.
   */
  private readonly overflowAt = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8")) / 2;

  private hints = new Map<string, Map<string, boolean>>();
  private readonly hintedSelves = new Set<string>();
  private differences: Difference[] = [];
  private readonly blindSpots = new Map<string, { path: string; reason: string; reported: boolean }>();
  private burst = 0;
  private overflowed = false;
  private flushing?: NodeJS.Timeout;
  /** All that happened before this time has been logged. */
  private current = Date.now();
  /** Whether the state on the disk is the tree's. If not, a restart finds again what the log may lack. */
  private isSaved = false;
  private keeps: (difference: Difference) => boolean = () => true;

  constructor(
    private readonly model: Model,
    private readonly watches: readonly Watch[] = watchesOf(model),
  ) {
    const state = logFolder(layoutOf(model.root).logs, "state");
    this.scope = new Scope(model.root, this.watches);
    this.chain = new Chain(model.root, "monitor");
    this.memory = new StateFile(`${state}/monitor.tree`);
    this.runs = new AnnouncedApplies(state);
    this.tree = new Tree(this.scope, {
      hint: (folder, name, cameOrWent) => this.hint(folder, name, cameOrWent),
      blind: (path, reason) => {
        // Once for each declared folder; for the rest, which may be thousands, once for each reason.
        const key = reason === "no_such_folder" ? path : reason;
        if (!this.blindSpots.has(key)) this.blindSpots.set(key, { path, reason, reported: false });
      },
      found: (difference) => void (this.keeps(difference) && this.differences.push(difference)),
    });
  }

  start(): void {
    const { root, monitor } = this.model;
    const ranBefore = readAnchor(layoutOf(root).logs, "monitor", "head") !== undefined;
    const last = this.memory.load((path, mark) => this.scope.covers(path) && this.tree.remember(path, mark));
    this.chain.append([
      { event: "monitor_start", watching: this.watches, brain_dirs: monitor.brainFolders, config: null },
    ]);

    // What was not watched before is the baseline, not a change.
    const earlier = new Scope(root, last?.watches ?? []);
    this.keeps = ({ path }) => earlier.covers(path);
    this.current = last?.asOf ?? this.current;
    this.catchUp(last ? "stopped" : "state_lost", last !== undefined || ranBefore, false);
    this.keeps = () => true;
    this.saveAll();

    setInterval(() => this.heartbeat(), HEARTBEAT);
    setInterval(() => (this.flush(), this.catchUp("unreported", false)), FULL_COMPARISON);
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => setImmediate(() => this.stop(signal)));
    const { NOTIFY_SOCKET } = process.env;
    if (NOTIFY_SOCKET) attempt(["systemd-notify", "--ready"], { env: { NOTIFY_SOCKET } });
  }

  private stop(signal: string): void {
    this.flush();
    if (this.isSaved) this.memory.stillCurrent();
    this.chain.append([{ event: "monitor_stop", signal }]);
    process.exit(0);
  }

  private heartbeat(): void {
    // After a pause, timers fire before the queued events are read.
    setImmediate(() => {
      this.flush();
      if (this.isSaved) this.memory.stillCurrent();
      else this.saveAll();
      this.runs.forget(this.current - HEARTBEAT);
    });
  }

  private hint(folder: string, name: string, cameOrWent: boolean): void {
    if (this.burst++ === 0) setImmediate(() => (this.burst = 0));
    if (this.burst >= this.overflowAt) this.overflowed = true;
    if (name === ".") this.hintedSelves.add(folder);
    else if (!this.scope.ignores(`${folder}/${name}`)) {
      const names = this.hints.get(folder) ?? new Map<string, boolean>();
      this.hints.set(folder, names.set(name, cameOrWent || names.get(name) === true));
    }
    this.flushing ??= setTimeout(() => this.flush(), SETTLE);
  }

  private flush(): void {
    clearTimeout(this.flushing);
    const [hints, began] = [this.hints, Date.now()];
    [this.flushing, this.hints] = [undefined, new Map<string, Map<string, boolean>>()];

    const transients: FileEvent[] = [];
    const transient = (src: string): void => {
      for (const event of ["created", "deleted"] as const)
        transients.push({ event, src, folder: false, transient: true });
    };
    for (const [folder, names] of hints) this.tree.compareHinted(folder, names, transient);
    this.tree.compareTops("new", this.hintedSelves);
    this.hintedSelves.clear();
    // A name whose folder went in the same moment was logged with that folder.
    const known = new Set(transients.length > 0 ? this.differences.map(({ path }) => path) : []);
    this.log([...transients.filter(({ src }) => !known.has(src)), ...toEvents(this.differences)], false);
    this.save();
    if (this.overflowed) this.catchUp("queue_overflow", true);
    this.overflowed = false;
    this.current = began;
  }

  /** Compares the whole tree with its last known state, and records the gap if there was or may have been one. */
  private catchUp(reason: string, always: boolean, saves: boolean = true): void {
    const [from, to] = [new Date(this.current), new Date()];
    this.tree.compareTops("all");
    const events = toEvents(this.differences);
    if (always || events.length > 0)
      this.chain.append([{ event: "monitor_gap", reason, from, to, missed: events.length }]);
    this.log(events, true);
    if (saves) this.save();
    this.differences = [];
    this.current = to.getTime();
  }

  private log(events: readonly FileEvent[], missed: boolean): void {
    const now = Date.now();
    this.runs.refresh();
    const notes: Fields[] = [];
    for (const spot of [...this.blindSpots.values()].filter(({ reported }) => !reported)) {
      notes.push({ event: "monitor_gap", reason: spot.reason, ...pathFields("src", spot.path) });
      spot.reported = true;
    }
    this.chain.append(notes);

    for (const some of chunks(events, RECORDS_PER_WRITE)) {
      const records = some.flatMap(({ event, src, dest, folder, at, transient, onlyPermissions }): Fields[] => {
        const path = bytesOf(dest ?? src).toString();
        // A file that moves with its folder keeps its ctime, so, as for a deletion, only a range of times is known.
        const [earliest, latest] = at === undefined || at < this.current ? [this.current, now] : [at, at];
        const run = this.runs.behind(path, earliest, latest, onlyPermissions === true);
        if (run !== undefined && transient && isStaged(path)) return [];
        const flags = { is_directory: folder || undefined, transient, missed: missed || undefined };
        return [{ event, ...pathFields("src", src), ...pathFields("dest", dest), ...flags, run_id: run }];
      });
      this.chain.append(records);
    }
  }

  /** Save after logging, so that each change is logged at least once. */
  private save(): void {
    const rows = this.differences.map(({ path, after }) => [path, after] as const);
    this.differences = [];
    if (rows.length > 0) this.isSaved &&= !this.chain.isBehind && fits(() => this.memory.add(rows));
    if (this.isSaved && this.memory.wantsRewrite) this.saveAll();
  }

  private saveAll(): void {
    this.isSaved = !this.chain.isBehind && fits(() => this.memory.rewrite(this.watches, this.tree.marks()));
  }
}
