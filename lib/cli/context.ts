import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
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
import type { CONTEXT_HARNESSES } from "./choices";
import { print } from "./output";

type Loaders = Record<(typeof CONTEXT_HARNESSES)[number], (folder: string, home: string) => Loading>;
const LOADERS: Loaders = { "claude-code": claudeCodeLoads, codex: codexLoads };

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

export async function context(path: string, { brain, harness, home = homedir(), json }: ContextOptions): Promise<void> {
  const show = (reports: ContextReport[], asJson: unknown): void =>
    json ? console.log(JSON.stringify(asJson)) : print(printable(reports.flatMap(linesOf)));
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const folder = realpathSync(path);
    const loaders = Object.entries(LOADERS).filter(([name]) => (harness ?? name) === name);
    const reports = loaders.map(([name, loads]) => reportOf(folder, name, loads(folder, home)));
    return show(reports, reports[0]);
  }
  const model = await (await import("./load.js")).loadModel(path);
  if (brain !== undefined) select("Context", model, "elsewhere", [brain]);
  const brains = model.brains.filter(({ name }) => (brain ?? name) === name);
  const byName = Object.fromEntries(
    brains.map((one) => [one.name, ofBrain(model, { ...one, harness: harness ?? one.harness })]),
  );
  show(Object.values(byName), brain === undefined ? { version: 1, brains: byName } : byName[brain]);
}
