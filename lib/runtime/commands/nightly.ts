import { appendFileSync, constants, openSync } from "node:fs";
import { isHorizonError } from "../../model/faults";
import { BRAND, DRIFT_LOG, layoutOf } from "../../posture/layout";
import { declarationDigest } from "../../targets/host/desired/ownership";
import { EXIT, type Report, reportOf } from "../../targets/host/report";
import { closing, inFolderOf, unlessMissing } from "../system/descriptors";
import { lockHost } from "../system/lock";
import type { Invocation } from "./invocation";
import { assess, carryOut, changesOf, noticesOf, proofOf } from "./reconcile";

/** What the drift timer runs. It follows no moved ref: that is an update, not a repair. */
export async function nightly(invocation: Invocation): Promise<Report> {
  lockHost("change");
  let report: Report;
  try {
    report = await check(invocation);
  } catch (error) {
    if (!isHorizonError(error)) throw error;
    report = reportOf("plan", { status: EXIT.error, faults: error.faults });
  }
  log(invocation.model.root, report);
  return report;
}

async function check(invocation: Invocation): Promise<Report> {
  const { model } = invocation;
  const assessment = assess(invocation, "nightly");
  const { facts, faults, notices } = assessment.desired.context;
  // After an interrupted update this script may be the old one, and must not grant again what that revoked.
  const current = facts.ledger?.declaration === declarationDigest(model);
  if (!current) notices.push("An apply of another declaration did not finish, so nothing is repaired. Apply again.");
  const repairs = model.driftCheck?.action === "repair" && current && faults.length === 0;
  if (repairs) carryOut(assessment)?.finish();

  const changes = changesOf(assessment.plan);
  const proof = await proofOf(assessment, repairs);
  const status = proof.violations > 0 || (!repairs && changes.length > 0) ? EXIT.pending : EXIT.clean;
  return reportOf(repairs ? "apply" : "plan", { status, changes, proof, faults, notices: noticesOf(assessment) });
}

function log(root: string, { command, status, changes, proof, faults }: Report): void {
  const drift = command === "apply" ? "drift_repaired" : "drift_found";
  const record = {
    ts: new Date().toISOString(),
    source: BRAND,
    horizon_root: root,
    event:
      status === EXIT.error
        ? "drift_check_failed"
        : changes.length + (proof?.violations ?? 0) > 0
          ? drift
          : "drift_none",
    format_version: 1,
    changes,
    findings: proof?.findings ?? [],
    faults,
  };
  const flags = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW;
  unlessMissing(() =>
    inFolderOf(`${layoutOf(root).logs}/${DRIFT_LOG}`, (entry) =>
      closing(openSync(entry, flags, 0o600), (file) => appendFileSync(file, `${JSON.stringify(record)}\n`)),
    ),
  );
}
