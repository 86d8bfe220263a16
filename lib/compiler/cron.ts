import { CronExpressionParser } from "cron-parser";
import { unique } from "../model/collections";
import type { Flaw } from "../model/faults";

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MACROS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);
const FIELDS = ["minute", "hour", "dayOfMonth", "month", "dayOfWeek"] as const;
const FIELD = /^([\d*,/-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/;
const FORM = 'write minute, hour, day of month, month and day of week, as in "0 7 * * 1-5"';

export type Translation = { readonly calendar: string[]; readonly cron: string } | Flaw;

/** The systemd calendar events that together fire exactly when the cron expression does, and its plainest form. */
export function translateCron(expression: string): Translation {
  const normal = expression.trim().toLowerCase().replace(/\s+/g, " ");
  const written = (MACROS.get(normal) ?? normal).split(" ");
  if (written.length !== 5 || !written.every((field) => FIELD.test(field))) {
    return { problem: "is not a cron expression of five fields", fix: FORM };
  }
  let values: number[][];
  try {
    values = written.map(valuesOf);
  } catch (error) {
    return { problem: `does not parse (${(error as Error).message})`, fix: FORM };
  }
  const [minutes = [], hours = [], days = [], months = [], daysOfWeek = []] = values;
  const [everyDay, everyWeekday] = [written[2] === "*", written[4] === "*"];
  if (!everyDay && !everyWeekday && [written[2], written[4]].some((field) => field?.startsWith("*"))) {
    return {
      problem:
        "has a day of month and a day of week, one starting with *, and crons disagree on whether both must match",
      fix: "write the step on a range, as in 1-31/2, to run when either matches",
    };
  }
  const dayExists = months.some((month) => days.some((day) => day <= (LONGEST_MONTHS[month - 1] ?? 0)));
  if (everyWeekday && !dayExists)
    return { problem: "never fires, as those months have no such day", fix: "correct the day or the month" };

  // Every value is spelt out: systemd's steps and ranges are not cron's.
  const list = (values: number[], all: number): string => (values.length === all ? "*" : values.join(","));
  const time = `${list(hours, 24)}:${list(minutes, 60)}:00`;
  const weekdays = unique(daysOfWeek.map((day) => WEEKDAYS[day % 7])).join(",");
  const byDay = `*-${list(months, 12)}-${list(days, 31)} ${time}`;
  const byWeekday = `${weekdays} *-${list(months, 12)}-* ${time}`;
  // With both given, cron runs when either matches, and systemd only when both do.
  const [usesDay, usesWeekday] = [!everyDay && dayExists, !everyWeekday];
  const calendar = [...(usesDay || !usesWeekday ? [byDay] : []), ...(usesWeekday ? [byWeekday] : [])];
  // Kubernetes knows Sunday only as 0.
  const weekdayNumbers = unique(daysOfWeek.map((day) => day % 7)).sort();
  const dayFields = [usesDay ? days.join(",") : "*", list(months, 12), usesWeekday ? weekdayNumbers.join(",") : "*"];
  return { calendar, cron: [list(minutes, 60), list(hours, 24), ...dayFields].join(" ") };
}

/** Each item of a list is parsed alone, because the library refuses a list whose items overlap, and cron does not. */
function valuesOf(field: string, position: number): number[] {
  const values = field.split(",").flatMap((item) => {
    if (item === "") throw new Error("a list has an empty item");
    const { fields } = CronExpressionParser.parse(
      FIELDS.map((_, index) => (index === position ? item : "*")).join(" "),
    );
    return fields[FIELDS[position] ?? "minute"].values.map(Number);
  });
  return unique(values).sort((a, b) => a - b);
}
