import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { quoted, refuse } from "../model/faults";
import { readProof } from "../documents/proof-file";
import { reportPage } from "../review/report";
import { loadModel } from "./load";
import { print, printJson } from "./output";

interface ReportOptions {
  readonly out: string;
  readonly proof?: string;
  readonly json?: boolean;
}

export async function report(file: string, { out, proof, json }: ReportOptions): Promise<void> {
  // A slip here would overwrite the declaration or the proof.
  if (out !== "-" && !/\.html?$/i.test(out)) {
    const fix = "end it in .html, or give - for standard output";
    refuse({ construct: "Report", field: "--out", problem: `${quoted(out)} is not an HTML file's name`, fix });
  }
  if (out === "-" && json)
    refuse({ construct: "Report", field: "--out", problem: "would mix the page with --json", fix: "name a file" });
  const model = await loadModel(file);
  const page = reportPage(model, basename(file), proof === undefined ? undefined : readProof(proof));
  if (out === "-") return void process.stdout.write(page);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, page);
  if (json) printJson({ files: [out] });
  else print(`Wrote ${out}.`);
}
