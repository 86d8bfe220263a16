import { rmSync } from "node:fs";
import { refuseAny, withCode } from "../../../core/faults";
import { layoutOf, stateFolderOf } from "../../../core/layout";
import { type Change, EXIT, makeReport, type Proof, proofExitStatus, type Report } from "../../../core/report";
import { DEFAULT_METRICS_FOLDER } from "../../../features/health/metrics";
import { missingValues, placeholderValues } from "../../../features/values/values";
import { writeAtomically } from "../../../loaders/atomic-write";
import { createContext, desire, emptyModel } from "../../../targets/host/desired/desire";
import { checkLedger, checkOwnership, checkRoot, declarationDigest } from "../../../targets/host/desired/ownership";
import type { DesiredHost } from "../../../targets/host/desired/types";
import { firewallIsCurrent } from "../../../targets/host/plan/network";
import { addStandingNotices, type Plan, plan as planOf } from "../../../targets/host/plan/plan";
import { gateFindings } from "../../../targets/host/proof/gates";
import type { Observed, Request } from "../../../targets/host/state/facts";
import type { Ledger } from "../../../targets/host/state/ledger";
import { HOST, NETWORK } from "../../../targets/paths";
import { currentSpend } from "../../budgets/budgets";
import { noteProof } from "../../health/last-proof";
import { removeTextfile } from "../../health/textfile";
import { holdingFolders } from "../../linux/descriptors";
import { fits } from "../../linux/errors";
import { checkFirewall } from "../../linux/firewall";
import { startHelper } from "../../linux/helper/helper";
import { readLedger, writeLedger } from "../../linux/ledger-store";
import { lockHost } from "../../linux/lock";
import type { Remote } from "../../linux/remote";
import { Sweeper } from "../../linux/sweeps";
import { upholdSuspensions } from "../../suspension/host";
import { execute, type RunningApply } from "../execute/execute";
import type { Tools } from "../execute/perform";
import { checkFileSystems } from "../execute/preflight";
import { declaredRemotes, observeFacts, observeGit } from "../observe/facts";
import { afterApply, observeRegions, observeState, observeUnprobed } from "../observe/state";
import { prove } from "../proof/prove";
import { hostBudgets } from "./brains";
import { type Invocation, readValues } from "./invocation";

type Purpose = "plan" | "apply" | "verify" | "destroy" | "nightly";

type Fork = { readonly remote: Remote; readonly commit: string };

export interface Assessment extends Tools {
  readonly observed: Observed;
  readonly plan: Plan;
}

/** Observes the host and works out the plan. It changes nothing. The caller holds the lock. A sync gives `fork`. */
export function assess(invocation: Invocation, purpose: Purpose, fork?: Fork): Assessment {
  return holdingFolders(() => {
    const tools = prepare(invocation, purpose, fork);
    const observed = observeState(tools.desired, tools.sweeper);
    return { ...tools, observed, plan: planOf(tools.desired, observed) };
  });
}

function prepare(invocation: Invocation, purpose: Purpose, fork?: Fork): Tools {
  startHelper();
  const { options, program } = invocation;
  const destroy = purpose === "destroy";
  const model = destroy ? emptyModel(invocation.model) : invocation.model;
  let values = readValues(invocation, purpose !== "apply" || options["reuse-values"] === true);
  if (purpose === "verify") {
    // A value that the host has never had must not keep the proof from running.
    const { params, secrets } = placeholderValues(model);
    values = { params: { ...params, ...values.params }, secrets: { ...secrets, ...values.secrets } };
  }
  const request: Request = {
    destroy,
    values,
    program,
    stack: options.stack,
    resourceId: options.claim,
    answeredDrift: options["answered-drift"],
    takeOver: options["take-over"] === true,
  };

  const local = createContext(model, observeFacts(model, readLedger(layoutOf(model.root)), destroy), request);
  checkRoot(local);
  if (purpose === "apply" || destroy || (purpose === "plan" && request.stack !== undefined)) checkOwnership(local);
  refuseAny(missingValues(model, values));
  const remotes = declaredRemotes(local);
  if (fork) remotes.set(model.root, fork.remote);
  const pinned = purpose === "verify" || purpose === "nightly";
  const desired = desire({ ...local, facts: { ...local.facts, ...observeGit(local, remotes, pinned, fork?.commit) } });
  return { desired, remotes, sweeper: new Sweeper(desired) };
}

/** Starts the apply, if there is anything to do. The caller must finish it. */
export function carryOut(assessment: Assessment): RunningApply | undefined {
  const { desired, plan } = assessment;
  const { faults, about } = desired.context;
  refuseAny(withCode("host-state", [...faults, ...checkFirewall(about, plan)]));
  if (plan.actions.length > 0) refuseAny(withCode("host-state", checkFileSystems(desired)));
  const run = plan.actions.length > 0 ? execute(plan, assessment) : undefined;
  upholdSuspensions(desired.context.model.root, desired.brains);
  return run;
}

/** After an apply, it observes the host again first. */
export async function runProof(tools: Tools & { observed?: Observed }, run?: RunningApply): Promise<Proof> {
  const desired = run ? afterApply(tools.desired, run.ledger) : tools.desired;
  const observed = (run ? undefined : tools.observed) ?? observeUnprobed(tools.desired);
  const { model, facts, about } = desired.context;
  // Probes stay on the host, so they would miss a rule that opens some other address.
  const seen = observed.firewall === undefined ? "missing" : "different";
  const rules = {
    who: "-",
    path: NETWORK.table,
    access: "firewall",
    expected: "as declared",
    seen,
    declaration: about,
  };
  const proof = await prove(desired, facts, tools.sweeper, [
    ...(firewallIsCurrent(desired, observed) ? [] : [rules]),
    ...gateFindings(desired, observed),
  ]);
  // The proof of another declaration says nothing about this host's.
  if ((run?.ledger ?? facts.ledger)?.declaration === declarationDigest(model))
    noteProof(stateFolderOf(model.root), proof);
  return proof;
}

export function listChanges({ actions }: Plan): Change[] {
  return actions.map(({ about, step, summary }) => ({ about, action: step.do, summary }));
}

export function listNotices({ desired, sweeper }: Tools): string[] {
  return [...new Set([...desired.context.notices, ...sweeper.notices()])];
}

function brainOutputs({ brains }: DesiredHost): Report["brains"] {
  return Object.fromEntries(brains.map(({ name, uid, workspace }) => [name, { user: name, uid, workspace }]));
}

export function plan(invocation: Invocation): Report {
  lockHost("read");
  const assessment = assess(invocation, "plan");
  const changes = listChanges(assessment.plan);
  const faults = withCode("host-state", assessment.desired.context.faults);
  const status = changes.length > 0 ? EXIT.pending : EXIT.clean;
  return makeReport("plan", {
    status,
    changes,
    faults,
    answeredDrift: assessment.plan.after.answeredDrift,
    notices: listNotices(assessment),
    brains: brainOutputs(assessment.desired),
  });
}

export async function apply(invocation: Invocation): Promise<Report> {
  lockHost("change");
  const assessment = assess(invocation, "apply");
  const run = carryOut(assessment);
  const proof = invocation.options["no-verify"] ? undefined : await runProof(assessment, run);
  // Meanwhile the units are starting.
  const compiled = invocation.compiled?.();
  if (compiled) fits(() => writeAtomically(HOST.compiled, compiled, { mode: 0o600 }));
  run?.finish();
  if (proofExitStatus(proof) !== EXIT.clean) restoreOwner(assessment, run?.ledger ?? assessment.plan.after);
  return makeReport("apply", {
    status: proofExitStatus(proof),
    changes: listChanges(assessment.plan),
    notices: listNotices(assessment),
    runId: run?.id,
    proof,
    brains: brainOutputs(assessment.desired),
  });
}

/** An engine does not keep a resource whose creation failed, so the previous resource must still own the host. */
function restoreOwner({ desired, plan: { during } }: Assessment, after: Ledger): void {
  if (during.claim !== undefined && during.claim !== after.claim)
    writeLedger(desired.context.layout, { ...after, claim: during.claim });
}

export async function verify(invocation: Invocation): Promise<Report> {
  lockHost("read");
  const tools = holdingFolders(() => {
    const { desired, sweeper, remotes } = prepare(invocation, "verify");
    observeRegions(desired, sweeper);
    addStandingNotices(desired);
    return { desired, sweeper, remotes };
  });
  const proof = await runProof(tools);
  const spend = currentSpend(hostBudgets(invocation));
  return makeReport("verify", {
    status: proofExitStatus(proof),
    proof,
    notices: listNotices(tools),
    ...(spend.length > 0 && { spend }),
  });
}

export function destroy(invocation: Invocation): Report {
  lockHost("change");
  const ledger = readLedger(layoutOf(invocation.model.root));
  const { claim, stack } = invocation.options;
  if (!ledger) {
    const model = { ...invocation.model, adopt: false };
    const facts = observeFacts(model, ledger, true);
    // An engine may still hold a resource for the root that the install has moved from.
    if (claim === undefined || (facts.installedRoot ?? model.root) === model.root) checkLedger(model, facts);
    return makeReport("destroy", { notices: ["This host has no install at that root."] });
  }
  if (claim !== undefined && ledger.declaration === undefined)
    return makeReport("destroy", { notices: ["The install on this host is retired already."] });
  // An engine renames a resource by creating the new one and then deleting the old.
  const isAnothers = ledger.claim === undefined ? ledger.stack !== stack : ledger.claim !== claim;
  if (claim !== undefined && isAnothers) {
    return makeReport("destroy", { notices: ["Another resource has taken over this host, so nothing was removed."] });
  }
  const assessment = assess(invocation, "destroy");
  carryOut(assessment)?.finish();
  rmSync(HOST.compiled, { force: true });
  removeTextfile(invocation.model.metricsFolder ?? DEFAULT_METRICS_FOLDER);
  const kept = `The brains' work is kept in ${assessment.desired.context.layout.archive}.`;
  return makeReport("destroy", { changes: listChanges(assessment.plan), notices: [...listNotices(assessment), kept] });
}
