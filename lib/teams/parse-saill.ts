import type { Flaw } from "../model/faults";
import type { Team, TeamStep } from "../model/team";
import { plainTyped, TEAM_LIMITS } from "../model/team-language";
import { type Progress, StepParser } from "./parse-steps";
import { SaillError, textOf, tokenize } from "./tokens";

/** Both count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

export type ParsedSaill =
  | {
      /** As written: neither checked nor tidied. */
      readonly team: Team;
      /** Where a field such as `roles[0].group` stands, or else the nearest value that holds it. */
      readonly locate: (field: string) => Position;
    }
  | { readonly error: Position & Flaw };

export const NUMBERED = /^ *\d+[.)] /;
/** A line that holds a model group in brackets. */
export const HOLDS_ROLE = /\( *`?#[a-z_]|\(`[\w-]+`/i;

/** Reads the syntax of SAILL, in its arrow form or as a numbered list. */
export function parseSaill(source: string): ParsedSaill {
  const text = plainTyped(source);
  const positionOf = (offset: number): Position => {
    const lines = text.slice(0, offset).split("\n");
    return { line: lines.length, column: [...(lines.at(-1) ?? "")].length + 1 };
  };
  const progress: Progress = { offsets: new Map(), steps: 0 };
  const locate = (field: string): Position => {
    const outer = field.replace(/(\.\w+|\[\d+\])$/, "");
    const offset = progress.offsets.get(field);
    return offset === undefined && outer !== field ? locate(outer) : positionOf(offset ?? 0);
  };

  try {
    const { saillLength } = TEAM_LIMITS;
    if (text.length > saillLength)
      throw new SaillError(saillLength, `the text is longer than ${saillLength} characters`, "split the team");
    const lines = text.split("\n");
    const team = lines.some((line) => NUMBERED.test(line) && line.includes("("))
      ? parseList(lines, progress)
      : { roles: new StepParser(tokenize(text, 0, true), progress, 0).team() };
    return { team, locate };
  } catch (error) {
    if (!(error instanceof SaillError)) throw error;
    return { error: { ...positionOf(error.offset), problem: error.problem, fix: error.fix } };
  }
}

/** The first paragraph, without the headings and comments around it. */
export function summaryOf(lines: readonly string[]): string | undefined {
  const prose = lines.map((line) => (/^ *(#|-{3,} *$)/.test(line) ? "" : line.trim()));
  const [paragraph = ""] = prose.join("\n").trim().split("\n\n");
  return textOf(tokenize(paragraph.replaceAll("\n", " "), 0, false)) || undefined;
}

function parseList(lines: readonly string[], progress: Progress): Team {
  const items = itemsOf(lines);
  const roles = items.map(({ text, offset }, index) =>
    new StepParser(tokenize(text, offset, false), progress, offset).listItem(index),
  );
  const byName = (step: TeamStep): TeamStep => {
    const number = /^step (\d+)$/i.exec(step.loop?.to ?? "")?.[1];
    if (!step.loop || !number || roles.some(({ name }) => name === step.loop?.to)) return step;
    return { ...step, loop: { ...step.loop, to: roles[Number(number) - 1]?.name ?? step.loop.to } };
  };
  return { summary: summaryOf(lines.slice(0, items[0]?.line)), roles: roles.map(byName) };
}

interface Item {
  /** With what Markdown adds turned into spaces, so that offsets hold. */
  text: string;
  readonly offset: number;
  readonly line: number;
  readonly indent: number;
}

function itemsOf(lines: readonly string[]): Item[] {
  const blank = (text: string): string => " ".repeat(text.length);
  const items: Item[] = [];
  let open: Item | undefined;
  let afterGap = false;
  let offset = 0;
  for (const [index, line] of lines.entries()) {
    const indent = line.length - line.trimStart().length;
    const empty = /^(#( |#|$)|-{3,}$|>?$)/.test(line.trim());
    const nested = open !== undefined && indent > open.indent + 1;
    if (NUMBERED.test(line) && (!nested || HOLDS_ROLE.test(line))) {
      open = { text: line.replace(NUMBERED, blank), offset, line: index, indent };
      items.push(open);
    } else if (empty) {
      if (open) open.text += `\n${blank(line)}`;
    } else if (open && !nested && HOLDS_ROLE.test(line) && !/\[/.test(open.text)) {
      throw new SaillError(offset + indent, "this role has no number", "number it, or indent the line if it is prose");
    } else if (open && (nested || !afterGap || /^[ >]*(\*\*[^*]+(:\*\*|\*\*:)|loop:|if fail\b)/i.test(line))) {
      open.text += `\n${line.replace(/^ *(>|[-*] (?=\*\*|loop:))/i, blank)}`;
    } else {
      open = undefined;
    }
    afterGap = empty;
    offset += line.length + 1;
  }
  return items;
}
