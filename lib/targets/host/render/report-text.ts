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

function verdictOf(proof: Proof, incomplete: boolean): string {
  const tried = proof.accounts.reduce((sum, { allowed, denied }) => sum + allowed + denied, 0);
  const scope = `${count(tried, "probe")} as ${count(proof.accounts.length, "account")}`;
  return proof.violations > 0
    ? `Not isolated: ${count(proof.violations, "violation")} in ${scope}.`
    : `${incomplete ? "Incomplete, with no violation so far" : "Isolated"}: ${scope}.`;
}

function proofLines(proof: Proof, perAccount: boolean, incomplete: boolean): string[] {
  const rows = proof.accounts.map(({ name, kind, allowed, denied, violations }) =>
    [name, kind, allowed, denied, violations].map(String),
  );
  return [
    ...(perAccount ? table([["ACCOUNT", "KIND", "MUST WORK", "MUST FAIL", "VIOLATIONS"], ...rows]) : []),
    ...(proof.violations > 0 ? ["", ...findingLines(proof), ""] : []),
    verdictOf(proof, incomplete),
  ];
}

function totalOf({ command, changes, faults }: Report): string[] {
  if (!["plan", "apply", "destroy"].includes(command)) return [];
  if (changes.length === 0) return faults.length === 0 ? ["No changes."] : [];
  return [`${count(changes.length, "change")} ${command === "plan" ? "pending" : "made"}.`];
}

/** A host's result in one line. */
export function resultLine(report: Report): string {
  const { proof, faults } = report;
  return [
    ...totalOf(report),
    ...(proof ? [verdictOf(proof, faults.length > 0)] : []),
    ...faults.slice(0, 1).map(({ field, problem }) => `Error in ${field}: ${problem.split("\n")[0]}.`),
  ].join(" ");
}

/** What an engine shows as a host's drift. */
export function driftLines({ changes, faults }: Report, most: number): string[] {
  const lines = [...faults.map(formatFault), ...changes.map(({ about, summary }) => `${about}: ${summary}`)];
  return [...lines.slice(0, most), ...(lines.length > most ? [`and ${lines.length - most} more`] : [])];
}

/** A report for a person: what goes to standard output, and what to standard error. */
export function renderReport(report: Report): { out: string; errors: string } {
  const { command, changes, proof, declaration } = report;
  const out = [
    ...(declaration === undefined ? [] : [declaration]),
    ...changeLines(changes),
    ...totalOf(report),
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
