import { groupBy } from "../core/collections";
import { formatFault } from "../core/faults";
import { BRAND } from "../core/layout";
import { clipped, counted, listed, oneLine } from "../core/text";
import { capTexts } from "../features/budgets/review";
import { alertLevel, spendText } from "../features/budgets/usage";
import { jobSummaries } from "../features/jobs/review";
import { hasOpenEgress } from "../features/network/coverage";
import { policySummaries, type PolicySummary } from "../features/policy/policies";
import { secretNames } from "../features/values/references";
import { instructionsOf, THRESHOLDS, estimateTokens } from "../features/workspace/instructions";
import type { Model } from "../model/model";
import { validateDeclaration } from "./diagnostics";
import { type PathAccess, accessiblePaths, nonFileAccess } from "./explain";
import { FileAccess } from "./file-access";
import { badge, type Markup, markup, type Part, htmlTable } from "./markup";
import { accessMatrix } from "./matrix";
import { MOST_BRAINS, accessDiagram } from "./picture";
import { type ProofFile, ProofView } from "./proof-view";
import { STYLE } from "./report-style";

const TIERS = {
  absent: ["Absent capability", "The brain has no means to break it."],
  mechanism: ["Mechanism", "Something other than the model enforces it."],
  prompt: ["Prompt", "It holds only as long as the model obeys."],
} as const;

function diagramSection(model: Model): Markup {
  const styles = { read: "read", write: "write", egress: "egress", api: "API grant", open: "open egress" };
  const keys = Object.entries(styles).map(
    ([style, text]) =>
      markup`<span class="key"><svg><path class="${style}" d="M0 5H26" stroke-width="3"/></svg>${text}</span>`,
  );
  const grouping = markup`<p class="quiet">Brains are grouped by exposure. A number counts brains, and a thicker line is more of them.
A path that ends in /\u2026 stands for itself and the folders granted inside it.</p>`;
  return markup`${model.brains.length > MOST_BRAINS && grouping}<p class="quiet">${keys}</p>${accessDiagram(model)}`;
}

function policyTables(model: Model, policies: readonly PolicySummary[]): Part {
  if (policies.length === 0) return markup`<p class="quiet">No policy is declared.</p>`;
  return Object.entries(TIERS).map(([tier, [title, meaning]]) => {
    const rows = policies
      .filter((policy) => policy.tier === tier)
      .map(({ id, statement, brains, enforcedBy, upgradePath }) => [
        markup`<b>${id}</b>`,
        statement,
        brains.length > 1 && brains.length === model.brains.length ? "all" : listed(brains, 8),
        enforcedBy ?? "nothing",
        upgradePath !== undefined && markup`${badge("warn", "debt")} ${upgradePath}`,
      ]);
    const table = htmlTable(["Policy", "Statement", "Brains", "Enforced by", "Upgrade path"], rows, "None.");
    return markup`<h3>${title} <span class="quiet">${meaning}</span></h3><div class="policies">${table}</div>`;
  });
}

function jobTable(model: Model): Markup {
  const rows = model.brains.flatMap((brain) =>
    jobSummaries(brain).map(({ name, when, runs, limit, reportsTo }) => {
      return [brain.name, name, markup`<code>${when}</code>`, clipped(oneLine(runs), 200), limit, reportsTo];
    }),
  );
  return htmlTable(["Brain", "Job", "When", "Runs", "Time limit", "Reports to"], rows, "Nothing runs unattended.");
}

/** The spend is that of the saved proof, on each host that runs the brain. */
function budgetTable({ brains }: Model, proofFile: ProofFile | undefined): Part {
  const spent = groupBy(
    proofFile?.hosts.flatMap(({ name, spend }) => spend.map((one) => ({ ...one, host: name }))) ?? [],
    ({ brain, cap }) => `${brain} ${cap}`,
  );
  const rows = brains.flatMap((brain) =>
    capTexts(brain).map(({ cap, text }) => {
      const used = spent.get(`${brain.name} ${cap}`)?.map((one) => {
        const level = alertLevel(one);
        const mark = level > 0 && markup` ${level === 100 ? badge("bad", "used up") : badge("warn", "over 80%")}`;
        return markup`<div>${spendText(one)}${one.host !== undefined && ` on ${one.host}`}${mark}</div>`;
      });
      return [brain.name, text, used ?? "not in the proof"];
    }),
  );
  return rows.length > 0 ? htmlTable(["Brain", "Budget", "Used"], rows, "") : undefined;
}

function costChart(model: Model): Markup {
  const costs = model.brains
    .map((brain) => {
      const budget = brain.contextBudget ?? model.contextBudget;
      return { name: brain.name, tokens: estimateTokens(instructionsOf(model, brain)), budget };
    })
    .sort((a, b) => b.tokens - a.tokens);
  const most = Math.max(THRESHOLDS.high, costs[0]?.tokens ?? 0);
  const bars = costs.map(({ name, tokens, budget }) => {
    const amount = budget === undefined ? tokens : `${tokens} / ${budget}`;
    return markup`<div class="cost"><span>${name}</span><span>${amount}</span>
<i class="${tokens >= THRESHOLDS.high && "high"}" style="width:${Math.ceil((100 * tokens) / most)}%"></i></div>\n`;
  });
  return markup`<p class="quiet">Tokens of instructions that each brain loads in every run, with its budget if it has one. Orange is ${THRESHOLDS.high} or more.</p>
<div class="costs">${bars}</div>`;
}

function brainDetails(model: Model, files: FileAccess): Markup {
  const accounts = new Map(files.accounts.map((account) => [account.name, account]));
  const paths = model.brains.map(({ name }) =>
    [accounts.get(name) ?? []].flat().flatMap((one) => accessiblePaths(files, one)),
  );
  const keyOf = ({ path, access, why }: PathAccess): string => JSON.stringify([path, access, why]);
  const holders = new Map<string, number>();
  for (const key of paths.flat().map(keyOf)) holders.set(key, (holders.get(key) ?? 0) + 1);
  const isCommon = (one: PathAccess): boolean => paths.length > 1 && holders.get(keyOf(one)) === paths.length;
  const rowOf = ({ access, path, why }: PathAccess): Part[] => [access, markup`<code>${path}</code>`, why];
  const head = ["Access", "To", "Why"];

  const common = paths[0]?.filter(isCommon) ?? [];
  const each = model.brains.map((brain, index) => {
    const rows = [
      ...(paths[index] ?? []).filter((one) => !isCommon(one)).map(rowOf),
      ...nonFileAccess(model, brain).map(({ kind, what, why }) => [
        kind,
        markup`<code>${what}</code>`,
        clipped(why, 1000),
      ]),
    ];
    // The anchor is inside the <details>, so that following a link opens it.
    return markup`<details${model.brains.length <= MOST_BRAINS && " open"}><summary><b>${brain.name}</b> <span class="quiet">${clipped(oneLine(brain.role), 140)}</span></summary>
<div id="brain-${brain.name}" class="anchor">${htmlTable(head, rows, "")}</div></details>\n`;
  });
  return markup`${common.length > 0 && markup`<details><summary><b>Every brain</b> <span class="quiet">What the install's rules give and withhold.</span></summary>${htmlTable(head, common.map(rowOf), "")}</details>`}${each}`;
}

function tiles(model: Model, policies: readonly PolicySummary[]): Markup[] {
  const grants = model.brains.flatMap((brain) => brain.grants);
  const open = model.brains.filter(hasOpenEgress);
  const all: [count: number, text: string, section: string, isRisk?: boolean][] = [
    [model.brains.length, "Brains", "brains"],
    [model.humans.length, "Humans", "matrix"],
    [grants.filter(({ access }) => access === "read").length, "Read grants", "matrix"],
    [grants.filter(({ access }) => access === "write").length, "Write grants", "matrix"],
    [secretNames(model).length, "Secrets", "brains"],
    [model.brains.flatMap(jobSummaries).length, "Jobs", "jobs"],
    [open.length, "Open egress", "matrix", true],
    [policies.filter(({ upgradePath }) => upgradePath !== undefined).length, "Policy debt", "policies", true],
  ];
  return all.map(
    ([count, text, section, isRisk]) =>
      markup`<a href="#${section}" class="${isRisk && count > 0 ? "warn" : "plain"}"><b>${count}</b>${text}</a>`,
  );
}

function warningList(model: Model): Part {
  const warnings = validateDeclaration(model).warnings.map((one) => markup`<li>${formatFault(one)}</li>`);
  const title = `${counted(warnings.length, "warning")} from check`;
  return (
    warnings.length > 0 &&
    markup`<details${warnings.length <= 5 && " open"}><summary><b>${title}</b></summary><ul>${warnings}</ul></details>`
  );
}

/** Renders the report as one HTML page. It has no script, and its Content-Security-Policy blocks all loading. */
export function reportPage(model: Model, source: string, proofFile?: ProofFile): string {
  const files = new FileAccess(model);
  const policies = policySummaries(model);
  const { commit } = model.loadLine;
  const proof = new ProofView(proofFile, model);
  const { tone, title, detail } = proof.verdict();
  const all: [id: string, title: string, body: Part][] = [
    ["picture", "Grants and egress", diagramSection(model)],
    ["proof", "Proof", proof.section()],
    ["matrix", "Access matrix", accessMatrix(model, files, proof)],
    ["policies", "Policies", [policyTables(model, policies), warningList(model)]],
    ["jobs", "Jobs and long tasks", jobTable(model)],
    ["budgets", "Budgets", budgetTable(model, proofFile)],
    ["context", "Context cost", costChart(model)],
    ["brains", "Each brain, and why", brainDetails(model, files)],
  ];
  const sections = all.filter(([, , body]) => body !== undefined);
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Access review: ${model.id}</title><style>${STYLE}</style></head>
<body><h1>Access review: ${model.id}</h1>
<p class="quiet">The ${BRAND} install in <code>${model.root}</code>, as <code>${source}</code> declares it${commit !== undefined && ` at commit ${commit}`}.</p>
<nav>${sections.map(([id, text]) => markup`<a href="#${id}">${text}</a> `)}</nav>
<div class="verdict ${tone}"><b>${title}</b> <span>${detail}</span></div>
<div class="tiles">${tiles(model, policies)}</div>
${sections.map(([id, text, body]) => markup`<section id="${id}"><h2>${text}</h2>\n${body}</section>\n`)}</body></html>
`.source;
}
