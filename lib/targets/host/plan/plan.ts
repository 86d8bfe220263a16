import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { mapValues, unique } from "../../../core/collections";
import { ancestorsOf } from "../../../core/paths";
import { checkValues } from "../../../features/values/checks";
import { validate } from "../../../model/validate";
import type { DesiredHost } from "../desired/types";
import type { Observed } from "../state/facts";
import { formatLedger, type Ledger } from "../state/ledger";
import { planAccess } from "./access";
import { planAccounts } from "./accounts";
import { type Action, PHASES } from "./actions";
import { type InodeLookup, planFiles, planTaskLogs } from "./files";
import { afterClones, hasForeignGit, planCheckouts, planFork } from "./git";
import { planLedgers, planRegionRecords } from "./ledgers";
import { planNetwork } from "./network";
import { planQuotas } from "./quotas";
import { planSoftware } from "./software";
import { planSuspensions } from "./suspensions";
import { planOwnAutomation, planUnits } from "./units";
import { planUpstream } from "./upstream";
import { locator, planWork } from "./work";

export interface Plan {
  /** In the order to run them. None means that the host is as declared. */
  readonly actions: readonly Action[];
  readonly during: Ledger;
  readonly after: Ledger;
}

/** The difference between a host and its declaration. It may add faults, which stop an apply, to the context. */
export function plan(desired: DesiredHost, observed: Observed): Plan {
  const { facts, layout, about, model, request, faults } = desired.context;
  // Here, and not in `desire`: these faults stop an apply, and must not stop a proof.
  faults.push(...validate(model, { kind: "host" }).faults);
  faults.push(...checkValues(model, facts.systemd ? "host" : "shared", request.values, false));
  const locate = locator(desired);
  const replacesGit = hasForeignGit(desired);
  const inodeAt: InodeLookup = (path) =>
    replacesGit && [...ancestorsOf(path), path].includes(layout.git) ? undefined : observed.inodes.get(locate(path));

  const git = planCheckouts(desired);
  const software = planSoftware(desired.context);
  const quotas = planQuotas(desired);
  faults.push(...quotas.faults);
  const files = planFiles(desired, inodeAt).map((action) => afterClones(action, git.actions));
  const contents = [...planWork(desired), ...planFork(desired), ...files, ...git.actions];
  const undeclared = planOwnAutomation(desired);
  const actions = [
    ...software.actions,
    ...planSuspensions(desired),
    ...planUpstream(desired.context),
    ...housekeeping(desired),
    ...quotas.actions,
    // Units stop before a brain's processes are killed, or systemd would start them again.
    ...planUnits(desired, observed, [...contents, ...undeclared]),
    ...undeclared,
    ...planNetwork(desired, observed),
    ...planAccounts(desired),
    ...contents,
    ...planTaskLogs(desired, observed),
    ...planAccess(desired, observed, inodeAt, contents),
  ].sort((a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase));

  const ledgers = planLedgers(desired, git, software, quotas);
  // A region's `file` is only an observation, so a change in it alone needs no apply.
  const stored = (ledger: Ledger): unknown =>
    JSON.parse(formatLedger({ ...ledger, regions: mapValues(ledger.regions, ({ file, ...rest }) => rest) }));
  if (actions.length === 0 && !(facts.ledger && isDeepStrictEqual(stored(facts.ledger), stored(ledgers.after)))) {
    actions.push({ phase: "start", about, summary: "record the declaration in the ledger", step: { do: "record" } });
  }
  return { actions, ...ledgers };
}

/** The notices that a plan would add to the context, for a run that needs no plan. */
export function addStandingNotices(desired: DesiredHost): void {
  planCheckouts(desired);
  void [...planSuspensions(desired), ...planUpstream(desired.context)];
  planRegionRecords(desired);
}

function* housekeeping({ context, nodes }: DesiredHost): Iterable<Action> {
  const { facts, about } = context;
  if (facts.ledger?.unfinished) {
    const paths = [...nodes.keys(), ...Object.keys(facts.ledger.files).filter((key) => key.startsWith("/"))];
    const step = { do: "clear-leftovers", folders: unique(paths.map((path) => posix.dirname(path))) } as const;
    yield { phase: "stop", about, summary: "finish an apply that was interrupted", step };
  }
}
