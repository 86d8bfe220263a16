import { renderReport } from "../../targets/host/render/report-text";
import type { Report } from "../../targets/host/report";

/** Prints a command's report and sets the exit status. A bare status means that it printed for itself. */
export function finish(result: Report | number, json: boolean): void {
  if (typeof result === "number") return void (process.exitCode = result);
  process.exitCode = result.status;
  // An export's standard output is the archive.
  const stream = result.command === "export" ? process.stderr : process.stdout;
  if (json) return void stream.write(`${JSON.stringify(result)}\n`);
  const { out, errors } = renderReport(result);
  if (out) stream.write(out);
  if (errors) process.stderr.write(errors);
}
