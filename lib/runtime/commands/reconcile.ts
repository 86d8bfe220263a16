import { refuseAny } from "../../model/faults";
import { missingValues, standInValues } from "../../model/values";
import { layoutOf } from "../../posture/layout";
import { contextOf, desire, emptied } from "../../targets/host/desired/desire";
import { checkOwnership, checkRoot } from "../../targets/host/desired/ownership";
import type { DesiredHost } from "../../targets/host/desired/types";
import { NETWORK } from "../../targets/host/host-paths";
import { firewallIsCurrent } from "../../targets/host/plan/network";
import { type Plan, plan as planOf } from "../../targets/host/plan/plan";
import { gateFindings } from "../../targets/host/proof/gates";
import { type Change, EXIT, type Proof, type Report, reportOf } from "../../targets/host/report";
import type { Observed, Request } from "../../targets/host/state/facts";
import { execute, type Run, type Tools } from "../execute/execute";
import { checkFileSystems } from "../execute/preflight";
import { observeAccounts } from "../observe/accounts";
import { accountKeys, observeFacts, observeGit, remotesOf } from "../observe/facts";
import { observeState } from "../observe/state";
import { prove } from "../proof/prove";
import { checkFirewall } from "../system/firewall";
import { readLedger, writeLedger } from "../system/ledger-store";
import { lockHost } from "../system/lock";
import { Sweeper } from "../system/sweeps";
import { type Invocation, readValues } from "./invocation";

type Purpose = "plan" | "apply" | "verify" | "destroy" | "nightly";

export interface Assessment extends Tools {
  readonly observed: Observed;
  readonly plan: Plan;
}

/** Observes the host and works out the plan. It changes nothing. The caller holds the lock. */
export function assess(invocation: Invocation, purpose: Purpose): Assessment {
  const { options, program } = invocation;
  const destroy = purpose === "destroy";
  const model = destroy ? emptied(invocation.model) : invocation.model;
  let values = readValues(invocation, purpose !== "apply" || options["reuse-values"] === true);
  if (purpose === "verify") {
    // A value that the host has never had must not keep the proof from running.
    const { params, secrets } = standInValues(model);
    values = { params: { ...params, ...values.params }, secrets: { ...secrets, ...values.secrets } };
  }
  const request: Request = {
    destroy,
    values,
    program,
    stack: options.stack,
    claim: options.claim,
    answeredDrift: options["answered-drift"],
    takeOver: options["take-over"] === true,
  };

  const local = contextOf(model, observeFacts(model, readLedger(layoutOf(model.root)), destroy), request);
  checkRoot(local);
  if (purpose === "apply" || destroy || (purpose === "plan" && request.stack !== undefined)) checkOwnership(local);
  refuseAny(missingValues(model, values));
  const remotes = remotesOf(local);
  const pinned = purpose === "verify" || purpose === "nightly";
  const desired = desire({ ...local, facts: { ...local.facts, ...observeGit(local, remotes, pinned) } });
  const sweeper = new Sweeper(desired);
  const observed = observeState(desired, sweeper);
  return { desired, sweeper, remotes, observed, plan: planOf(desired, observed) };
}

/** Returns the run, if there was anything to do. The caller must finish it. */
export function carryOut(assessment: Assessment): Run | undefined {
  const { desired, plan } = assessment;
  const { faults, about } = desired.context;
  refuseAny([...faults, ...checkFirewall(about, plan)]);
  if (plan.actions.length > 0) refuseAny(checkFileSystems(desired));
  return plan.actions.length > 0 ? execute(plan, assessment) : undefined;
}

export function proofOf({ desired, observed, plan }: Assessment, changed: boolean): Promise<Proof> {
  const { model, facts, about } = desired.context;
  if (changed && plan.actions.length > 0)
    return prove(
      desired,
      observeAccounts(accountKeys(model, facts.ledger, facts.overrides)),
      [],
      [...gateFindings(desired, undefined)],
    );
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
  return prove(desired, facts, [...observed.deviations.values()].flat(), [
    ...(firewallIsCurrent(desired, observed) ? [] : [rules]),
    ...gateFindings(desired, observed),
  ]);
}

export function changesOf({ actions }: Plan): Change[] {
  return actions.map(({ about, step, summary }) => ({ about, action: step.do, summary }));
}

export function noticesOf({ desired, sweeper }: Assessment): string[] {
  return [...new Set([...desired.context.notices, ...sweeper.notices()])];
}

function outputsOf({ brains }: DesiredHost): Report["brains"] {
  return Object.fromEntries(brains.map(({ name, uid, workspace }) => [name, { user: name, uid, workspace }]));
}

export function plan(invocation: Invocation): Report {
  lockHost("read");
  const assessment = assess(invocation, "plan");
  const changes = changesOf(assessment.plan);
  const { faults } = assessment.desired.context;
  const status = changes.length > 0 ? EXIT.pending : EXIT.clean;
  return reportOf("plan", {
    status,
    changes,
    faults,
    answeredDrift: assessment.plan.after.answeredDrift,
    notices: noticesOf(assessment),
    brains: outputsOf(assessment.desired),
  });
}

export async function apply(invocation: Invocation): Promise<Report> {
  lockHost("change");
  const assessment = assess(invocation, "apply");
  const run = carryOut(assessment);
  const proof = invocation.options["no-verify"] ? undefined : await proofOf(assessment, true);
  run?.finish();
  if (proof?.violations) returnClaim(assessment);
  return reportOf("apply", {
    status: proof?.violations ? EXIT.pending : EXIT.clean,
    changes: changesOf(assessment.plan),
    notices: noticesOf(assessment),
    runId: run?.id,
    proof,
    brains: outputsOf(assessment.desired),
  });
}

/** An engine does not keep a resource whose creation failed, so the host stays with the one that had it. */
function returnClaim({ desired, plan: { during, after } }: Assessment): void {
  if (during.claim !== undefined && during.claim !== after.claim)
    writeLedger(desired.context.layout, { ...after, claim: during.claim });
}

export async function verify(invocation: Invocation): Promise<Report> {
  lockHost("read");
  const assessment = assess(invocation, "verify");
  const proof = await proofOf(assessment, false);
  return reportOf("verify", {
    status: proof.violations > 0 ? EXIT.pending : EXIT.clean,
    proof,
    notices: noticesOf(assessment),
  });
}

export function destroy(invocation: Invocation): Report {
  lockHost("change");
  const ledger = readLedger(layoutOf(invocation.model.root));
  const { claim, stack } = invocation.options;
  if (!ledger) return reportOf("destroy", { notices: ["This host has no install at that root."] });
  if (claim !== undefined && ledger.declaration === undefined)
    return reportOf("destroy", { notices: ["The install on this host is retired already."] });
  // An engine renames a resource by creating the new one and then deleting the old.
  const isAnothers = ledger.claim === undefined ? ledger.stack !== stack : ledger.claim !== claim;
  if (claim !== undefined && isAnothers) {
    return reportOf("destroy", { notices: ["Another resource has taken over this host, so nothing was removed."] });
  }
  const assessment = assess(invocation, "destroy");
  carryOut(assessment)?.finish();
  const kept = `The brains' work is kept in ${assessment.desired.context.layout.archive}.`;
  return reportOf("destroy", { changes: changesOf(assessment.plan), notices: [...noticesOf(assessment), kept] });
}
