import { HorizonError } from "../../lib/model/faults";
import { findingLines } from "../../lib/targets/host/render/report-text";
import { EXIT, type Report } from "../../lib/targets/host/report";

/** Throws unless an apply or a destroy went through, so that the engine stops what depends on this host. */
export function requireSuccess(construct: string, report: Report): void {
  const { status, faults, proof } = report;
  if (status === EXIT.error) throw new HorizonError(faults);
  if (proof?.violations) {
    const lines = [`${construct} is not isolated as declared:`, ...findingLines(proof)];
    throw Object.assign(new Error(lines.join("\n")), { stack: "" });
  }
}
