import { groupBy } from "../../../model/collections";
import { formatFault } from "../../../model/faults";
import type { Change, Proof, Report } from "../report";

export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

export function findingLines({ findings, violations }: Proof): string[] {
  const rows = findings.map((one) => [one.who, one.access, one.path, one.expected, one.seen, one.declaration]);
  return [
    ...table([["WHO", "ACCESS", "PATH", "EXPECTED", "SEEN", "DECLARATION"], ...rows]),
    ...(violations > findings.length ? [`and ${violations - findings.length} more`] : []),
  ];
}

function changeLines(changes: readonly Change[]): string[] {
  return [...groupBy(changes, (change) => change.about)].flatMap(([about, group]) => [
    about,
    ...group.map(({ summary }) => `  ${summary.replaceAll("\n", "\n  ")}`),
  ]);
}

function proofLines(proof: Proof, perAccount: boolean, incomplete: boolean): string[] {
  const tried = proof.accounts.reduce((sum, { allowed, denied }) => sum + allowed + denied, 0);
  const rows = proof.accounts.map(({ name, kind, allowed, denied, violations }) =>
    [name, kind, allowed, denied, violations].map(String),
  );
  const scope = `${count(tried, "probe")} as ${count(proof.accounts.length, "account")}`;
  return [
    ...(perAccount ? table([["ACCOUNT", "KIND", "MUST WORK", "MUST FAIL", "VIOLATIONS"], ...rows]) : []),
    ...(proof.violations > 0 ? ["", ...findingLines(proof), ""] : []),
    proof.violations > 0
      ? `Not isolated: ${count(proof.violations, "violation")} in ${scope}.`
      : `${incomplete ? "Incomplete, with no violation so far" : "Isolated"}: ${scope}.`,
  ];
}

/** A report for a person: what goes to standard output, and what to standard error. */
export function renderReport(report: Report): { out: string; errors: string } {
  const { command, changes, proof, declaration } = report;
  const changing = ["plan", "apply", "destroy"].includes(command) && (changes.length > 0 || report.faults.length === 0);
  const total =
    changes.length === 0
      ? "No changes."
      : `${count(changes.length, "change")} ${command === "plan" ? "pending" : "made"}.`;
  const out = [
    ...(declaration === undefined ? [] : [declaration]),
    ...changeLines(changes),
    ...(changing ? [total] : []),
    ...(proof ? proofLines(proof, command === "verify", report.faults.length > 0) : []),
  ];
  const errors = [
    ...report.notices.map((notice) => `Note: ${notice}`),
    ...report.faults.map((fault) => `Error: ${formatFault(fault)}`),
  ];
  return { out: printable(out), errors: printable(errors) };
}

/** Names on a host are anybody's, and must not steer the reader's terminal. */
export function printable(lines: readonly string[]): string {
  return lines.map((line) => `${line.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD")}\n`).join("");
}
