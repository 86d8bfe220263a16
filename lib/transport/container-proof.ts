import { chunks } from "../model/collections";
import { type Fault, isHorizonError, label } from "../model/faults";
import { EXIT, type Finding, type Report, reportOf } from "../targets/host/report";
import { callMember, type Member, membersOf, type Place } from "./containers";

const AT_ONCE = 8;

function failed(faults: readonly Fault[]): Report {
  return reportOf("verify", { status: EXIT.error, faults });
}

/** One container that is down does not hide the others. */
async function proveOne(place: Place, member: Member): Promise<Report> {
  const construct = label("Container", member.name);
  if (member.state === "suspended")
    return reportOf("verify", { notices: [`${construct} is suspended, and was not tried.`] });
  if (member.state === "down")
    return failed([
      { construct, field: "state", problem: "is not running", fix: "see its log, where a failed proof is too" },
    ]);
  return callMember(place, member, ["verify"]).catch((error: unknown) => {
    if (isHorizonError(error)) return failed(error.faults);
    throw error;
  });
}

/** Runs the proof in every container. With `declared`, the brains found must be exactly those. */
export async function proveContainers(
  place: Place,
  declared?: (perBrain: boolean) => readonly string[],
): Promise<Report> {
  const members = await membersOf(place);
  const reports: Report[] = [];
  for (const some of chunks(members, AT_ONCE))
    reports.push(...(await Promise.all(some.map((member) => proveOne(place, member)))));

  const proofs = reports.flatMap(({ proof }) => proof ?? []);
  const accounts = proofs.flatMap((proof) => proof.accounts);
  const own = members.flatMap(({ brain }) => brain ?? []);
  const found = new Set([...own, ...accounts.filter(({ kind }) => kind === "brain").map(({ name }) => name)]);
  const faults = reports.flatMap((report) => report.faults);
  const wanted = new Set(faults.length > 0 && own.length === 0 ? found : (declared?.(own.length > 0) ?? found));
  const roster = [...new Set([...wanted, ...found])]
    .filter((name) => wanted.has(name) !== found.has(name))
    .map((who): Finding => {
      const [expected, seen] = wanted.has(who) ? ["present", "missing"] : ["absent", "present"];
      return { who, path: "-", access: "deployed", expected, seen, declaration: label("Brain", who) };
    });
  const violations = proofs.reduce((sum, proof) => sum + proof.violations, roster.length);
  return reportOf("verify", {
    status: violations > 0 ? EXIT.pending : faults.length > 0 ? EXIT.error : EXIT.clean,
    faults,
    notices: reports.flatMap(({ notices }) => notices),
    proof: { accounts, violations, findings: [...roster, ...proofs.flatMap(({ findings }) => findings)] },
  });
}
