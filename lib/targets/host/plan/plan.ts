import { isDeepStrictEqual } from "node:util";
import { posix } from "node:path";
import { unique } from "../../../model/collections";
import { ancestorsOf } from "../../../model/paths";
import type { DesiredHost } from "../desired/types";
import type { Observed } from "../state/facts";
import { formatLedger, type Ledger } from "../state/ledger";
import { planAccess } from "./access";
import { planAccounts } from "./accounts";
import { type Action, PHASES } from "./actions";
import { type Look, planFiles } from "./files";
import { afterClones, hasForeignGit, planCheckouts, planFork } from "./git";
import { planLedgers } from "./ledgers";
import { locator } from "./locations";
import { planNetwork } from "./network";
import { planOwnAutomation } from "./own-automation";
import { planSoftware } from "./software";
import { planTaskLogs } from "./tasks";
import { planUnits } from "./units";
import { planWork } from "./work";

export interface Plan {
  /** In the order to run them. None means that the host is as declared. */
  readonly actions: readonly Action[];
  readonly during: Ledger;
  readonly after: Ledger;
}

/** The difference between a host and its declaration. It may add faults, which stop an apply, to the context. */
export function plan(desired: DesiredHost, observed: Observed): Plan {
  const { facts, layout, about } = desired.context;
  const locate = locator(desired);
  const replacesGit = hasForeignGit(desired);
  const look: Look = (path) =>
    replacesGit && [...ancestorsOf(path), path].includes(layout.git) ? undefined : observed.inodes.get(locate(path));

  const git = planCheckouts(desired);
  const software = planSoftware(desired.context);
  const files = planFiles(desired, look).map((action) => afterClones(action, git.actions));
  const contents = [...planWork(desired), ...planFork(desired), ...files, ...git.actions];
  const undeclared = planOwnAutomation(desired);
  const actions = [
    ...software.actions,
    ...housekeeping(desired),
    // Units stop before a brain's processes are killed, or systemd would start them again.
    ...planUnits(desired, observed, [...contents, ...undeclared]),
    ...undeclared,
    ...planNetwork(desired, observed),
    ...planAccounts(desired),
    ...contents,
    ...planTaskLogs(desired, observed),
    ...planAccess(desired, observed, look, contents),
  ].sort((a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase));

  const ledgers = planLedgers(desired, git, software);
  // Whether a path is a file is something that we learn, and no reason for a run.
  const stored = (ledger: Ledger): unknown =>
    JSON.parse(formatLedger(ledger), (key, value: unknown) => (key === "file" ? undefined : value));
  if (actions.length === 0 && !(facts.ledger && isDeepStrictEqual(stored(facts.ledger), stored(ledgers.after)))) {
    actions.push({ phase: "start", about, summary: "record the declaration in the ledger", step: { do: "record" } });
  }
  return { actions, ...ledgers };
}

function* housekeeping({ context, nodes }: DesiredHost): Iterable<Action> {
  const { facts, about } = context;
  if (facts.upstreamCron) {
    const summary = "comment out the jobs of Horizon AIOS in root's crontab, which would undo our work each night";
    yield { phase: "stop", about, summary, step: { do: "disable-upstream-cron" } };
  }
  if (facts.ledger?.unfinished) {
    const paths = [...nodes.keys(), ...Object.keys(facts.ledger.files).filter((key) => key.startsWith("/"))];
    const step = { do: "clear-leftovers", folders: unique(paths.map((path) => posix.dirname(path))) } as const;
    yield { phase: "stop", about, summary: "finish a run that was interrupted", step };
  }
}
