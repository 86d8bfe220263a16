import { isHorizonError, refuse } from "../../model/faults";
import type { DesiredHost } from "../../targets/host/desired/types";
import { MONITOR_UNIT } from "../../targets/host/host-paths";
import type { Action, Step } from "../../targets/host/plan/actions";
import { commandOf, isCommandStep } from "../../targets/host/plan/commands";
import type { Plan } from "../../targets/host/plan/plan";
import { announceRun } from "../audit/runs";
import { disableUpstreamCron } from "../observe/upstream-cron";
import { writeLedger } from "../system/ledger-store";
import { run } from "../system/programs";
import type { Remote } from "../system/remote";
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

/** Returns the run's id. */
export function execute({ actions, during, after }: Plan, tools: Tools): string {
  const { layout, about, facts } = tools.desired.context;
  // Whatever a git server can refuse, it refuses before the first change.
  for (const { step } of actions) {
    if (step.do === "clone" || step.do === "update-checkout")
      remoteAt(tools, step.checkout.project.path).download(step.commit);
  }
  explaining(about, "write the ledger", () => writeLedger(layout, during));
  const monitored = facts.ledger !== undefined && MONITOR_UNIT in facts.ledger.units;
  const announced = explaining(about, "tell the monitor", () =>
    announceRun(layout, facts.operator, actions, monitored),
  );
  for (const [first, ...rest] of batches(actions)) {
    const what = first.summary.split("\n")[0] + (rest.length > 0 ? `, and ${rest.length} more like it` : "");
    explaining(first.about, what, () =>
      perform(
        first.step,
        rest.map(({ step }) => step),
        tools,
      ),
    );
    announced.stillRunning();
  }
  explaining(about, "write the ledger", () => writeLedger(layout, after));
  announced.finished();
  return announced.id;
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

function perform(step: Step, alike: Step[], tools: Tools): void {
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
    case "set-aside":
      return files.setAside(step.path);
    case "move":
      return files.move(step.from, step.to);
    case "delete-archive":
      return files.removeTree(step.path);
    case "clear-leftovers":
      return files.clearLeftovers(step.folders);
    case "clone":
      return git.clone(step, remoteAt(tools, step.checkout.project.path));
    case "update-checkout":
      return void notices.push(...git.updateCheckout(step, remoteAt(tools, step.checkout.project.path)));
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
    case "record":
      return;
  }
}
