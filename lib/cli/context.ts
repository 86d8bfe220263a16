import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { type Command, Option } from "commander";
import { claudeCodeLoads } from "../context/claude-code";
import { codexLoads } from "../context/codex";
import { type ContextReport, costOf, type Loading } from "../context/cost";
import { THRESHOLDS } from "../workspace/tokens";
import { tersenessOf } from "../context/terseness";
import type { BrainModel, Model } from "../model/model";
import { select } from "../model/selection";
import { workspaceOf } from "../posture/layout";
import { IMAGE } from "../targets/container/image-paths";
import { kitOf } from "../targets/host/host-paths";
import { printable, table } from "../targets/host/render/report-text";
import { harnessOf } from "../workspace/harnesses";
import { instructionsOf } from "../workspace/instructions";
import { KIT } from "../workspace/kit-paths";
import { loadModel } from "./load";

const LOADERS = { "claude-code": claudeCodeLoads, codex: codexLoads };

interface ContextOptions {
  readonly brain?: string;
  readonly harness?: keyof typeof LOADERS;
  readonly home?: string;
  readonly json?: boolean;
}

function reportOf(path: string, harness: string, { files, remarks }: Loading): ContextReport {
  return costOf(path, harness, { files, remarks: [...remarks, ...tersenessOf(files)] });
}

function ofBrain(model: Model, brain: BrainModel): ContextReport {
  const workspace = workspaceOf(model.root, brain.name);
  const { name, readsWorkspace } = harnessOf(brain);
  const kit = brain.pod ? IMAGE.kit : kitOf(brain.name);
  const path = readsWorkspace ? `${workspace}/AGENTS.md` : `${kit}/${KIT.instructions}`;
  return reportOf(workspace, name, { files: [{ level: 1, path, text: instructionsOf(model, brain) }], remarks: [] });
}

function linesOf({ path, harness, files, load, remarks, ...total }: ContextReport): string[] {
  const rows = files.map((file) => [
    `${file.tokens}`,
    `${file.words}`,
    `${file.kb}`,
    (file.imported_by ? "  @ " : "") + file.path,
  ]);
  const sum = [`${total.total_tokens}`, `${total.total_words}`, `${total.total_kb}`, "in all"];
  return [
    `${harness} in ${path}`,
    ...table([["TOKENS", "WORDS", "KB", "FILE"], ...rows, sum]),
    ...(load === "low"
      ? []
      : [`${load === "high" ? "Warning" : "Note"}: a ${load} load, at ${THRESHOLDS[load]} tokens or more.`]),
    ...remarks.map((one) => `${one.path}${one.line === undefined ? "" : `:${one.line}`} ${one.message}.`),
    "",
  ];
}

async function context(path: string, { brain, harness, home = homedir(), json }: ContextOptions): Promise<void> {
  const print = (reports: ContextReport[], asJson: unknown): void =>
    void process.stdout.write(json ? `${JSON.stringify(asJson)}\n` : printable(reports.flatMap(linesOf)));
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const folder = realpathSync(path);
    const loaders = Object.entries(LOADERS).filter(([name]) => (harness ?? name) === name);
    const reports = loaders.map(([name, loads]) => reportOf(folder, name, loads(folder, home)));
    return print(reports, reports[0]);
  }
  const model = await loadModel(path);
  if (brain !== undefined) select("Context", model, "elsewhere", [brain]);
  const brains = model.brains.filter(({ name }) => (brain ?? name) === name);
  const byName = Object.fromEntries(
    brains.map((one) => [one.name, ofBrain(model, { ...one, harness: harness ?? one.harness })]),
  );
  print(Object.values(byName), brain === undefined ? { version: 1, brains: byName } : byName[brain]);
}

export function addContextCommand(program: Command): void {
  program
    .command("context")
    .description("show what a harness loads in every run, and what that costs")
    .argument("[path]", "a declaration, or a folder", ".")
    .option("--brain <name>", "of a declaration, only this brain")
    .addOption(new Option("--harness <name>", "only this harness").choices(Object.keys(LOADERS)))
    .option("--home <folder>", "for a folder, the home of whoever runs the harness (default: yours)")
    .option("--json", "print the result as JSON; for a folder, that of one harness")
    .addHelpText("after", "\nExample:\n  horizon-iac context horizon.config.ts --brain code_review")
    .action(context);
}
