import { groupBy } from "../model/collections";
import { type AccessChange, EFFECTS } from "./diff";
import type { Effect } from "./holdings";
import { clipped, counted, listed, oneLine } from "./wording";

const HEADINGS = { widens: "Widens", narrows: "Narrows", changes: "Other changes" } as const;
const LONGEST_REASON = 200;
/** A pull request's comment takes 65,536 characters. */
const MARKDOWN_PER_SECTION = 20_000;

/** A rule for all brains is one line, and not one for each. */
function linesOf(changes: readonly AccessChange[], effect: Effect, mostNames: number): AccessChange[] {
  const alike = groupBy(
    changes.filter((change) => change.effect === effect),
    ({ kind, what, why }) => JSON.stringify([kind, what, why]),
  );
  return [...alike.values()].map((all) => {
    const [{ kind, what, why }, names] = [all[0], all.map(({ who }) => who)];
    return {
      effect,
      kind,
      who: listed(names, mostNames),
      what: oneLine(what),
      why: clipped(oneLine(why), LONGEST_REASON),
    };
  });
}

function verdictOf(changes: readonly AccessChange[]): string {
  const [wider = 0, narrower = 0] = EFFECTS.map((one) => changes.filter(({ effect }) => effect === one).length);
  if (wider > 0)
    return `Access widens in ${counted(wider, "place")}${narrower > 0 ? `, and narrows in ${narrower}` : ""}.`;
  return narrower > 0 ? `Access only narrows, in ${counted(narrower, "place")}.` : "Access does not change.";
}

export function diffAsText(changes: readonly AccessChange[]): string {
  const sign = { widens: "+", narrows: "-", changes: "~" };
  const sections = EFFECTS.flatMap((effect) => {
    const lines = linesOf(changes, effect, Infinity).flatMap(({ who, kind, what, why }) => [
      `${sign[effect]} ${who} [${kind}] ${what}`,
      ...(why ? [`    ${why}`] : []),
    ]);
    return lines.length > 0 ? [HEADINGS[effect], ...lines, ""] : [];
  });
  return `${[...sections, verdictOf(changes)].join("\n")}\n`;
}

/** Only in a code span is text safe from links, mentions and HTML alike. A table would still cut it at a `|`. */
function code(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const [fence, gap] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return `${fence}${gap}${text}${gap}${fence}`;
}

export function diffAsMarkdown(changes: readonly AccessChange[]): string {
  const sections = EFFECTS.flatMap((effect) => {
    const items = linesOf(changes, effect, 8).map(
      ({ who, kind, what, why }) => `- **${kind}**: ${code(who)} ${code(what)}${why && `\n  - ${code(why)}`}`,
    );
    let length = 0;
    const shown = items.filter((item) => (length += item.length + 1) <= MARKDOWN_PER_SECTION);
    const rest =
      items.length > shown.length ? [`- and ${items.length - shown.length} more, which the text format lists`] : [];
    return items.length > 0 ? ["", `### ${HEADINGS[effect]}`, "", ...shown, ...rest] : [];
  });
  return `${["## Access review", "", `**${verdictOf(changes)}**`, ...sections].join("\n")}\n`;
}
