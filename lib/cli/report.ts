import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Command } from "commander";
import { quoted, refuse } from "../model/faults";
import { readProof } from "../documents/proof-file";
import { reportPage } from "../review/report";
import { loadModel } from "./load";

interface ReportOptions {
  readonly out: string;
  readonly proof?: string;
}

async function report(file: string, { out, proof }: ReportOptions): Promise<void> {
  // A slip here would overwrite the declaration or the proof.
  if (out !== "-" && !/\.html?$/i.test(out)) {
    const fix = "end it in .html, or give - for standard output";
    refuse({ construct: "Report", field: "--out", problem: `${quoted(out)} is not an HTML file's name`, fix });
  }
  const model = await loadModel(file);
  const page = reportPage(model, basename(file), proof === undefined ? undefined : readProof(proof));
  if (out === "-") return void process.stdout.write(page);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, page);
  console.log(`Wrote ${out}.`);
}

export function addReportCommand(program: Command): void {
  program
    .command("report")
    .description("write one HTML page for an auditor")
    .argument("<file>", "the declaration")
    .option("--proof <file>", "the output of verify --json, of one host or of an inventory")
    .option("--out <file>", "the page, or - for standard output", "access-review.html")
    .addHelpText("after", "\nExample:\n  horizon-iac report horizon.yaml --proof proof.json")
    .action(report);
}
