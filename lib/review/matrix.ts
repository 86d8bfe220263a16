import { groupBy, sortedBy } from "../model/collections";
import type { Model } from "../model/model";
import { isBelow, isWithin } from "../model/paths";
import { hasOpenEgress } from "../policy/reach";
import { READ, WRITE } from "../posture/rights";
import { waysOf } from "./egress";
import { pathsOf } from "./explain";
import { type Account, anyEntryOf, type FileAccess, rightsText, type Standing } from "./file-access";
import { holdingsOf } from "./holdings";
import { badge, type Markup, markup, type Part } from "./markup";
import type { ProofView } from "./proof-view";
import { clipped, counted, shortPath } from "./wording";

const MOST_PATHS = 14;

function cellOf({ rights, why, undeclared }: Standing): Markup {
  if (undeclared) return markup`<td class="mark" title="${why}">?</td>`;
  if (!(rights & (READ | WRITE))) return markup`<td class="mark"></td>`;
  const word = rightsText(rights);
  return markup`<td class="mark ${word}" title="${clipped(why, 200)}">${word.charAt(0).toUpperCase()}</td>`;
}

/** The most that an account has in a workspace that is not its own. */
function onPeers(files: FileAccess, account: Account): Standing {
  const { brains } = files.layout;
  const named = files.turningPoints(account).filter((path) => isBelow(path, brains));
  return [anyEntryOf(brains), ...named.filter((path) => !isWithin(path, `${brains}/${account.name}`))]
    .map((path) => files.at(account, path))
    .reduce((most, one) => (one.rights > most.rights ? one : most));
}

/** Accounts against paths. The paths that the most brains hold get a column, and the rest are listed in each row. */
export function matrixOf(model: Model, files: FileAccess, proof: ProofView): Markup {
  const { layout } = files;
  const granted = groupBy(
    model.brains.flatMap(({ grants }) => grants),
    ({ path }) => path,
  );
  const ranked = sortedBy(granted, ([path]) => path).sort(([, a], [, b]) => b.length - a.length);
  const shown = ranked
    .slice(0, MOST_PATHS)
    .map(([path]) => path)
    .sort();
  const fixed = [`${layout.system}/bin`, layout.logs];
  const brains = new Map(model.brains.map((brain) => [brain.name, brain]));
  // What every brain has by the rules is told once, below the matrix.
  const usual = new Set(
    files.turningPoints({ name: "", kind: "brain", groups: files.accounts[0]?.groups.slice(0, 1) ?? [] }),
  );

  const rows = files.accounts.map((account) => {
    const brain = account.kind === "brain" ? brains.get(account.name) : undefined;
    const workspace = `${layout.brains}/${account.name}`;
    const told = new Set([workspace, ...shown, ...fixed]);
    const further = pathsOf(files, account).filter(
      ({ path, access }) =>
        ["read", "write"].includes(access) && !told.has(path) && !(account.kind !== "other" && isUsual(path)),
    );
    function isUsual(path: string): boolean {
      return brain ? usual.has(path.replace(/\/\*$/, "")) : !granted.has(path);
    }
    const chips = further
      .slice(0, 3)
      .map(
        ({ path, access }) =>
          markup`<span class="chip ${access}" title="${path}">${access.charAt(0).toUpperCase()} ${clipped(shortPath(model.root, path), 34)}</span> `,
      );
    const ways = brain ? waysOf(brain) : [];
    const egress: Part = brain && hasOpenEgress(brain) ? badge("warn", "open") : ways.length || "none";
    const secrets = brain && holdingsOf(model, brain).filter(({ kind }) => kind === "secret").length;
    const name = brain
      ? markup`<a href="#brain-${account.name}">${account.name}</a>`
      : markup`${account.name} <span class="quiet">${account.kind === "human" && "human"}</span>`;
    const cells = [
      brain ? files.at(account, workspace) : { rights: 0, why: "" },
      onPeers(files, account),
      ...[...fixed, ...shown].map((path) => files.at(account, path)),
    ];
    return markup`<tr><th>${name}</th><td>${proof.ofAccount(account.name)}</td>${cells.map(cellOf)}<td class="number">${brain && egress}</td>
<td class="number">${brain?.apis.length || ""}</td><td class="number">${secrets || ""}</td><td>${chips}${further.length > 3 && `and ${further.length - 3} more`}</td></tr>\n`;
  });
  const columns = [
    "own workspace",
    "others' workspaces",
    ...[...fixed, ...shown].map((path) => shortPath(model.root, path)),
  ];
  const heads = columns.map(
    (text) => markup`<th class="turned" title="${text}"><span>${clipped(text, 28)}</span></th>`,
  );
  const rest = ranked.length - shown.length;
  return markup`<p class="quiet"><span class="chip read">R</span> read <span class="chip write">W</span> read and write
<span class="chip create">C</span> create only. Empty: no access. ?: outside the install, so the host's modes decide.
${rest > 0 && `The ${shown.length} most widely granted paths have a column, and the last lists the other ${counted(rest, "path")}.`}</p>
<table class="matrix"><thead><tr><th>Account</th><th>Proof</th>${heads}<th class="number">Egress</th><th class="number">APIs</th><th class="number">Secrets</th><th class="rest">Other paths</th></tr></thead>
<tbody>${rows}</tbody></table>`;
}
