import { own } from "../../model/collections";
import { type Fault, HorizonError, isHorizonError, refuse, refuseAny } from "../../model/faults";
import type { DesiredHost } from "../../targets/host/desired/types";
import { MONITOR_UNIT } from "../../targets/host/host-paths";
import type { Action, Step } from "../../targets/host/plan/actions";
import { awaiting, commandOf, isCommandStep } from "../../targets/host/plan/commands";
import type { Plan } from "../../targets/host/plan/plan";
import type { Ledger } from "../../targets/host/state/ledger";
import { announceRun } from "../audit/runs";
import { disableUpstreamCron } from "../observe/upstream-cron";
import { setAppendOnly } from "../system/append-only";
import { loadFirewall } from "../system/firewall";
import { writeLedger } from "../system/ledger-store";
import { run } from "../system/programs";
import type { Remote } from "../system/remote";
import * as software from "../system/software";
import type { Sweeper } from "../system/sweeps";
import * as brains from "./brain-steps";
import * as files from "./file-steps";
import * as git from "./git-steps";

export interface Tools {
  readonly desired: DesiredHost;
  readonly sweeper: Sweeper;
  readonly remotes: ReadonlyMap<string, Remote>;
}

/** Neighbouring steps of these kinds share one call to setfacl. */
const BATCHED: readonly Step["do"][] = ["write-file", "set-permissions", "adjust"];
const OTHERS_FILES: readonly Step["do"][] = ["adjust", "sweep"];
const UNWRITABLE = /read-only file system|operation not permitted|not supported/i;

export interface Run {
  readonly id: string;
  /** Waits for the units that are still starting, closes the ledger, and throws what the run went on past. */
  readonly finish: () => void;
}

export function execute({ actions, during, after }: Plan, tools: Tools): Run {
  const { model, layout, about, facts } = tools.desired.context;
  // The failures that the run goes on past, so that one stuck path or server holds up no other revocation.
  const setbacks: Fault[] = [];
  const skipped = new Set<Action>();
  const result: Ledger = { ...after, checkouts: { ...after.checkouts } };

  // A git server refuses before the first change. Only for a project that is new here does that stop the run.
  for (const action of actions) {
    const { step } = action;
    if (step.do !== "clone" && step.do !== "update-checkout") continue;
    const { path, git, ref } = step.checkout.project;
    const before = own(facts.ledger?.checkouts ?? {}, path);
    const faults = faultsOf(() => remoteAt(tools, path).download(step.commit));
    if (faults.length === 0) continue;
    if (before?.git !== git || before.ref !== ref) throw new HorizonError(faults);
    setbacks.push(...faults);
    skipped.add(action);
    result.checkouts[path] = { ...before, writers: after.checkouts[path]?.writers ?? before.writers };
  }

  explaining(about, "write the ledger", () => writeLedger(layout, during));
  const monitored = facts.image ? model.monitor.enabled : MONITOR_UNIT in (facts.ledger?.units ?? {});
  const announced = explaining(about, "tell the monitor", () =>
    announceRun(layout, facts.operator, actions, monitored),
  );
  const carryOut = ([first, ...rest]: [Action, ...Action[]]): void => {
    const what = first.summary.split("\n")[0] + (rest.length > 0 ? `, and ${rest.length} more like it` : "");
    explaining(first.about, what, () =>
      perform(
        first.step,
        rest.map(({ step }) => step),
        tools,
        result,
      ),
    );
  };
  for (const batch of batches(actions.filter((action) => !skipped.has(action)))) {
    const faults = faultsOf(() => carryOut(batch));
    if (faults.length > 0 && batch[0].step.do === "remove-packages") {
      setbacks.push(...faults);
      result.packages = during.packages;
      continue;
    }
    if (faults.length > 0 && !(OTHERS_FILES.includes(batch[0].step.do) && UNWRITABLE.test(faults[0]?.problem ?? "")))
      refuseAny(faults);
    if (faults.length > 0) {
      // One by one, to name the paths. The ledger keeps them for the next run.
      setbacks.push(...(batch.length > 1 ? batch.flatMap((action) => faultsOf(() => carryOut([action]))) : faults));
      result.regions = during.regions;
    }
    announced.stillRunning();
  }
  announced.finished();

  const finish = (): void => {
    for (const { step, about, summary } of actions)
      if (step.do === "launch-units") explaining(about, summary, () => run(awaiting(step).argv));
    explaining(about, "write the ledger", () => writeLedger(layout, result));
    refuseAny(setbacks.map((fault) => ({ ...fault, problem: `${fault.problem}; all else was applied` })));
  };
  return { id: announced.id, finish };
}

function faultsOf(work: () => unknown): readonly Fault[] {
  try {
    work();
    return [];
  } catch (error) {
    if (isHorizonError(error)) return error.faults;
    throw error;
  }
}

function batches(actions: readonly Action[]): [Action, ...Action[]][] {
  const result: [Action, ...Action[]][] = [];
  for (const action of actions) {
    const last = result.at(-1);
    const joins =
      last?.[0].step.do === action.step.do && last[0].phase === action.phase && BATCHED.includes(action.step.do);
    if (joins) last.push(action);
    else result.push([action]);
  }
  return result;
}

function explaining<T>(construct: string, what: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (isHorizonError(error) || !(error instanceof Error)) throw error;
    const full = /ENOSPC|EDQUOT|No space left|quota exceeded/.test(error.message);
    return refuse({
      construct,
      field: "host",
      problem: `the step "${what}" failed: ${full ? "the disk is full, or an ACL has no room left" : error.message}`,
      fix: `${full ? "free some space" : "remove the cause"} and apply again; the ledger is whole, and the next run finishes the work`,
    });
  }
}

function remoteAt({ remotes }: Tools, path: string): Remote {
  const remote = remotes.get(path);
  if (!remote) throw new Error(`no repository is declared for ${path}`);
  return remote;
}

function perform(step: Step, alike: Step[], tools: Tools, result: Ledger): void {
  const { layout, model, notices } = tools.desired.context;
  const all = <S extends Step>(first: S): S[] => [first, ...(alike as S[])];
  if (isCommandStep(step)) {
    const { argv, tolerates } = commandOf(step);
    run(argv, { tolerates });
    return;
  }
  switch (step.do) {
    case "make-folder":
      return files.makeFolder(step.node);
    case "write-file":
      return files.writeFiles(all(step));
    case "make-link":
      return files.makeLink(step.node);
    case "set-permissions":
      return files.setPermissions(all(step));
    case "adjust":
      return files.adjust(all(step));
    case "sweep":
      return tools.sweeper.correct(step.region);
    case "remove":
      return files.remove(step.path, step.folder);
    case "set-append-only":
      return setAppendOnly(step.path, step.on);
    case "set-aside":
      return files.setAside(step.path);
    case "move":
      return files.move(step.from, step.to);
    case "remove-tree":
      return files.removeTree(step.path);
    case "clear-leftovers":
      return files.clearLeftovers(step.folders);
    case "clone":
      return git.clone(step, remoteAt(tools, step.checkout.project.path));
    case "update-checkout": {
      const { path } = step.checkout.project;
      const stayed = git.updateCheckout(step, remoteAt(tools, path));
      const record = result.checkouts[path];
      if (record && stayed.length > 0) result.checkouts[path] = { ...record, leftAt: step.from };
      return void notices.push(...stayed);
    }
    case "store-fork":
      return git.storeFork(layout, model.source?.git ?? "", step.commit, remoteAt(tools, model.root));
    case "stop-brain":
      return brains.stopBrain(step.name, step.owner);
    case "move-crontab":
      return brains.moveCrontab(step.name, step.to);
    case "copy-home":
      return void notices.push(...brains.copyHome(step.from, step.to, step.owner));
    case "disable-upstream-cron":
      return disableUpstreamCron();
    case "load-firewall":
      return void (result.firewall = loadFirewall(step.rules));
    case "install":
      return software.install(step.script, step.packages);
    case "remove-packages":
      return void notices.push(...software.removePackages(step.names));
    case "record":
      return;
  }
}
