import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { sortedBy } from "../model/collections";
import { logFolder } from "../posture/layout";
import { parseRecord } from "../runtime/audit/chain";
import { audit, type Query } from "../runtime/audit/query";
import { ask, membersOf, type Place } from "./containers";

/** Requests are recorded in the companions' logs, and not on the audit volume. */
export function asksForRequests({ denied, event }: Query): boolean {
  return denied === true || /\b(egress|api_request)\b/i.test(event ?? "");
}

/** Runs the query on a copy of those logs, laid out as a host's. */
export async function auditCompanions(place: Place, query: Query): Promise<number> {
  const companions = (await membersOf(place)).filter(
    ({ companionOf, state }) => companionOf && state !== "suspended" && companionOf === (query.brain ?? companionOf),
  );
  const lines: string[][] = [];
  for (const { logs } of companions) lines.push((await ask(place, logs)).split("\n").filter(parseRecord));
  const copy = mkdtempSync(`${tmpdir()}/horizon-iac-`);
  try {
    const folder = logFolder(copy, "network");
    mkdirSync(folder);
    // Each line starts with its time.
    const text = sortedBy(lines.flat(), String).map((line) => `${line}\n`);
    appendFileSync(`${folder}/network_00000000.log`, text.join(""));
    return await audit(copy, query);
  } finally {
    rmSync(copy, { recursive: true });
  }
}
