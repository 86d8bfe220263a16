import { createColors } from "picocolors";
import { type Fault, formatFault } from "../model/faults";
import { renderReport } from "../targets/host/render/report-text";
import { EXIT, type Report } from "../targets/host/report";

const { bold, cyan, green, red, yellow } = createColors(true);

/** The text is rendered plain, for hosts and engines too, so its verdicts and headings are found by their wording. */
const STYLES: readonly [RegExp, (text: string) => string][] = [
  [/(?<=^| {2})(Error(?=:| in )|Not isolated(?=:))/gm, red],
  [/(?<=^| {2})(Warning(?=:)|Incomplete(?=,)|\d+ changes? pending\.)/gm, yellow],
  [/(?<=^| {2})(Isolated(?=:)|No changes\.|\d+ changes? made\.)|(?<= )is valid(?=\. Brains)/gm, green],
  [/^(Note|Debt)(?=:)/gm, cyan],
  [/^\+ .* \[.*/gm, red],
  [/^- .* \[[\w ]+\] .*/gm, green],
  [/^[A-Z]+ {2}[A-Z ]+$|^== .*/gm, bold],
];

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

/** picocolors' own test would also colour a pipe, under `CI` or `FORCE_COLOR`. */
function write(stream: NodeJS.WriteStream, text: string): void {
  const styles = isTerminal(stream) && !process.env.NO_COLOR ? STYLES : [];
  const styled = styles.reduce((all, [pattern, style]) => all.replace(pattern, (found) => style(found)), text);
  if (text !== "") stream.write(text.endsWith("\n") ? styled : `${styled}\n`);
}

/** A result, for a person. */
export function print(text: string): void {
  write(process.stdout, text);
}

/** What is no part of the result. */
export function printAside(text: string): void {
  write(process.stderr, text);
}

export function printWarnings(warnings: readonly Fault[]): void {
  for (const warning of warnings) printAside(`Warning: ${formatFault(warning)}`);
}

/** A result, for a program. */
export function printJson(result: object): void {
  process.stdout.write(`${JSON.stringify({ version: 1, status: EXIT.clean, faults: [], ...result })}\n`);
}

export function printReport({ json }: { readonly json?: boolean }, report: Report): void {
  process.exitCode = report.status;
  if (json) return printJson(report);
  const { out, errors } = renderReport(report);
  print(out);
  printAside(errors);
}
