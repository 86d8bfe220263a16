import { own } from "../../../core/collections";
import { bugFault, type Fault, HorizonError, isBug, isHorizonError, quoted, refuse } from "../../../core/faults";
import { stateFolderOf } from "../../../core/layout";
import { isBelow } from "../../../core/paths";
import type { Region } from "../../../targets/host/desired/types";
import { narrowing, onlyNarrowing } from "../../../targets/host/plan/access";
import { type Action, changedPaths, PHASES, type Step } from "../../../targets/host/plan/actions";
import { awaitUnitsCommand } from "../../../targets/host/plan/commands";
import type { Plan } from "../../../targets/host/plan/plan";
import type { Ledger } from "../../../targets/host/state/ledger";
import { MONITOR_UNIT } from "../../../targets/paths";
import { announceApply, type Announcement } from "../../audit/applies";
import { type Fields, recordActivity } from "../../audit/chain";
import { statPath } from "../../linux/descriptors";
import { classify, fits, isDiskFull, plainMessage } from "../../linux/errors";
import { keepReserve, releaseReserve, writeLedger } from "../../linux/ledger-store";
import { pause, resume } from "../../linux/pause";
import { followDeclaration } from "../../runs/upkeep";
import { applyRecords } from "./evidence";
import { endHolders } from "./open-files";
import { perform, remoteAt, runPlanned, type Tools } from "./perform";
import { sweepUntilClean } from "./revocation";

/** Neighbouring steps of these kinds share one request to the helper. */
const BATCHED: readonly Step["do"][] = ["write-file", "set-permissions", "adjust"];
const OTHERS_FILES: readonly Step["do"][] = ["adjust", "sweep"];

type Batch = [Action, ...Action[]];

export interface RunningApply {
  readonly id: string;
  /** The ledger as `finish` will write it. */
  readonly ledger: Ledger;
  /** Waits for the units that are still starting, closes the ledger, and throws the deferred errors. */
  readonly finish: () => void;
}

export function execute(plan: Plan, tools: Tools): RunningApply {
  const execution = new Execution(plan, tools);
  try {
    return execution.noting(() => execution.start());
  } finally {
    resume();
  }
}

/** Carries out a plan. Nothing that a brain does can keep it from stopping brains and revoking access. */
class Execution {
  private readonly result: Ledger;
  /** Failures that are reported at the end, so that one stuck path or server holds up nothing else. */
  private readonly deferred: Fault[] = [];
  private readonly failed = new Set<Action>();
  private announcement?: Announcement;
  private readonly unrecorded: Fields[] = [];
  /** The reserved disk space is released, and the brains are paused so that they cannot take it. */
  private usesReserve = false;
  /** The error behind the first bug, if a step met one. */
  private cause?: unknown;

  constructor(
    private readonly plan: Plan,
    private readonly tools: Tools,
  ) {
    this.result = { ...plan.after, checkouts: { ...plan.after.checkouts } };
  }

  start(): RunningApply {
    const { layout, about, facts } = this.tools.desired.context;
    this.download();
    const actions = this.plan.actions.filter((action) => !this.failed.has(action));
    const inPhase = (name: Action["phase"]): Action[] => actions.filter(({ phase }) => phase === name);
    if (facts.ledger?.unfinished) resume(true);

    const isRecorded = runStep(about, "write the ledger", () => fits(() => writeLedger(layout, this.plan.during)));
    if (isRecorded) this.announce();
    // Using the reserve pauses the brains, and a paused process cannot handle SIGTERM. So first stop without it.
    const unstopped = batches(inPhase("stop")).filter(
      (batch) => this.collectFaults(() => this.perform(batch, false)).length > 0,
    );
    if (!isRecorded) this.recordOnFullDisk(inPhase("revoke"));
    this.stopOn([...unstopped.flatMap((batch) => this.carryOut(batch)), ...this.revoke(inPhase("revoke"))]);

    const rest = actions.filter(({ phase }) => phase !== "stop" && phase !== "revoke");
    const starts = ({ phase }: Action): boolean => PHASES.indexOf(phase) >= PHASES.indexOf("start");
    for (const batch of batches(rest.filter((action) => !starts(action)))) this.stopOn(this.carryOut(batch));
    this.record();
    runStep(about, "move the jobs' triggers", () => followDeclaration(this.tools.desired.context.model));
    this.restoreReserve();
    for (const batch of batches(rest.filter(starts))) this.stopOn(this.carryOut(batch));
    fits(() => this.announcement?.finished());
    return { id: this.announcement?.id ?? "", ledger: this.result, finish: () => this.noting(() => this.finish()) };
  }

  /** Records the failure of `work`, if the apply has begun. */
  noting<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (this.announcement) this.record({ event: "apply_failed", run_id: this.announcement.id });
      throw error;
    }
  }

  /** A first apply has no log to write to until it has made one. */
  private record(...records: Fields[]): void {
    const { root } = this.tools.desired.context.model;
    this.unrecorded.push(...records);
    const state = statPath(stateFolderOf(root));
    if (this.unrecorded.length === 0 || state?.type !== "folder" || state.uid !== 0) return;
    // Nothing may hold up a revocation.
    const faults = this.collectFaults(() =>
      runStep("Host", "record the apply", () => recordActivity(root, this.unrecorded)),
    );
    if (faults.length === 0) this.unrecorded.length = 0;
  }

  private finish(): void {
    const { layout, about } = this.tools.desired.context;
    for (const { step, about, summary } of this.plan.actions)
      if (step.do === "launch-units") runStep(about, summary, () => runPlanned(awaitUnitsCommand(step)));
    try {
      runStep(about, "close the ledger", () => this.withRoom(() => writeLedger(layout, this.result)));
      if (this.usesReserve) this.restoreReserve();
    } finally {
      resume();
    }
    this.stopOn(this.deferred.map((fault) => ({ ...fault, problem: `${fault.problem}; all else was applied` })));
  }

  /** Downloads before the first change. A failure stops the apply only if the project's address or ref is new. */
  private download(): void {
    for (const action of this.plan.actions) {
      const { step, about, summary } = action;
      if (step.do !== "clone" && step.do !== "update-checkout") continue;
      const { path, git, ref } = step.checkout.project;
      const before = own(this.tools.desired.context.facts.ledger?.checkouts ?? {}, path);
      const faults = this.collectFaults(() =>
        runStep(about, summary, () => remoteAt(this.tools, path).download(step.commit)),
      );
      if (faults.length === 0) continue;
      if (before?.git !== git || before.ref !== ref) return this.stopOn(faults);
      this.deferred.push(...faults);
      this.failed.add(action);
      this.result.checkouts[path] = { ...before, writers: this.plan.after.checkouts[path]?.writers ?? before.writers };
    }
  }

  private announce(): void {
    const { model, layout, about, facts } = this.tools.desired.context;
    const monitored = facts.image ? model.monitor.enabled : MONITOR_UNIT in (facts.ledger?.units ?? {});
    this.announcement = runStep(about, "tell the monitor", () => announceApply(layout, this.plan.actions, monitored));
    this.record(...applyRecords(this.tools.desired.context, this.plan, this.announcement.id));
  }

  /** With no ledger to list a new grant, access may only be taken away. */
  private recordOnFullDisk(revocations: readonly Action[]): void {
    const { layout, about } = this.tools.desired.context;
    if (fits(() => this.withRoom(() => writeLedger(layout, this.plan.during)))) return this.announce();
    const faults = [...this.revoke(onlyNarrowing(revocations)), ...this.deferred];
    const done =
      faults.length === 0 ? "removed brains were stopped and grants revoked, but no more" : "the run stopped";
    const [problem, fix] = [`the disk is full, so ${done}`, "free some space and apply again"];
    this.stopOn([...faults, { code: "disk-full", construct: about, field: "host", problem, fix }]);
  }

  /** Every revocation is tried, whichever fail. Returns the failures that end the run. */
  private revoke(actions: readonly Action[]): Fault[] {
    const { desired, sweeper } = this.tools;
    const faults = batches(actions).flatMap((batch) => this.carryOut(batch));
    const regions = new Map<string, Region>();
    for (const { step } of actions) {
      const region = step.do === "sweep" ? step.region : step.do === "adjust" && desired.regions.get(step.path);
      if (region) regions.set(region.path, step.do === "adjust" && step.patch.onlyNarrows ? narrowing(region) : region);
    }
    for (const { step } of this.failed) if (step.do === "sweep") regions.delete(step.region.path);
    if (regions.size === 0) return faults;

    const lost = sweepUntilClean(desired, sweeper, [...regions.values()], ({ about, path }, pass) => {
      let outcome;
      const what = `set the access inside ${quoted(path)}`;
      const failures = this.collectFaults(() => (outcome = runStep(about, what, () => this.withRoom(pass))));
      if (failures.length > 0) this.result.regions = this.plan.during.regions;
      this.deferred.push(...failures);
      return outcome;
    });
    if (!this.usesReserve) resume();
    endHolders(desired, sweeper, lost);
    return faults;
  }

  /** Returns the failures that end the apply. The rest are deferred, and the next apply retries them. */
  private carryOut(batch: Batch): readonly Fault[] {
    const faults = this.collectFaults(() => this.perform(batch, true));
    fits(() => this.announcement?.stillRunning());
    if (faults.length === 0) return [];
    // Retry one by one, so that each fault names its path.
    if (batch.length > 1) return batch.flatMap((action) => this.carryOut([action]));

    const [{ step }, { during }] = [batch[0], this.plan];
    const [path = ""] = changedPaths(step);
    if (step.do === "remove-packages") this.result.packages = during.packages;
    else if (OTHERS_FILES.includes(step.do)) this.result.regions = during.regions;
    else if (this.tools.desired.brains.some(({ workspace }) => isBelow(path, workspace)))
      Object.assign(this.result, { files: during.files, seeded: during.seeded, unfinished: true });
    else return faults;
    this.deferred.push(...faults);
    this.failed.add(batch[0]);
    return [];
  }

  private perform([first, ...rest]: Batch, mayUseReserve: boolean): void {
    const alike = rest.map(({ step }) => step);
    const work = (): void => perform(first.step, alike, this.tools, this.result);
    runStep(first.about, first.summary.split("\n")[0] ?? "", mayUseReserve ? () => this.withRoom(work) : work);
  }

  private collectFaults(work: () => unknown): readonly Fault[] {
    try {
      work();
      return [];
    } catch (error) {
      if (!isHorizonError(error)) throw error;
      this.cause ??= error.cause;
      return error.faults;
    }
  }

  private stopOn(faults: readonly Fault[]): void {
    if (faults.length > 0) throw new HorizonError(faults, { cause: this.cause });
  }

  private withRoom<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!isDiskFull(error) || this.usesReserve) throw error;
      this.usesReserve = true;
      pause(new Set(this.tools.desired.brains.map(({ uid }) => uid)));
      releaseReserve(this.tools.desired.context.layout);
      return work();
    }
  }

  /** Must come before the brains start or resume, or they would take the free space. */
  private restoreReserve(): void {
    if (this.result.declaration !== undefined) keepReserve(this.tools.desired.context.layout);
    this.usesReserve = false;
    resume();
  }
}

function batches(actions: readonly Action[]): Batch[] {
  const result: Batch[] = [];
  for (const action of actions) {
    const last = result.at(-1);
    const joins =
      last?.[0].step.do === action.step.do && last[0].phase === action.phase && BATCHED.includes(action.step.do);
    if (joins) last.push(action);
    else result.push([action]);
  }
  return result;
}

/** Turns any failure of `work` into a fault, a bug included, so that the caller can go on revoking. */
function runStep<T>(construct: string, what: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (isHorizonError(error) || !(error instanceof Error)) throw error;
    if (isBug(error)) throw new HorizonError([bugFault(construct, error)], { cause: error });
    const [code, remedy] = classify(error);
    const fix = `${remedy} and apply again; the ledger is whole, and the next run finishes the work`;
    const problem = `the step "${what}" failed: ${plainMessage(error)}`;
    return refuse(code, { construct, field: "host", problem, fix });
  }
}
