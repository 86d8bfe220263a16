import { CronExpressionParser } from "cron-parser";
import { unique } from "./collections";

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MACROS = /^@(yearly|annually|monthly|weekly|daily|hourly)$/;
const FIELD = /^([\d*,/-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/;
const FORM = 'write minute, hour, day of month, month and day of week, as in "0 7 * * 1-5"';

export type Translation = { readonly calendar: string[] } | { readonly problem: string; readonly fix: string };

/** The systemd calendar events that together fire exactly when the cron expression does. */
export function translateCron(expression: string): Translation {
  const normal = expression.trim().toLowerCase().replace(/\s+/g, " ");
  const written = normal.split(" ");
  if (!MACROS.test(normal) && !(written.length === 5 && written.every((field) => FIELD.test(field)))) {
    return { problem: "is not a cron expression of five fields", fix: FORM };
  }
  let fields: ReturnType<typeof CronExpressionParser.parse>["fields"];
  try {
    ({ fields } = CronExpressionParser.parse(normal));
  } catch (error) {
    const { message } = error as Error;
    return message.includes("explicit day of month") ? NEVER : { problem: `does not parse (${message})`, fix: FORM };
  }
  const [everyDay, everyWeekday] = [fields.dayOfMonth.isWildcard, fields.dayOfWeek.isWildcard];
  if (!everyDay && !everyWeekday && [written[2], written[4]].some((field) => field?.startsWith("*"))) {
    return {
      problem:
        "has a day of month and a day of week, one starting with *, and crons disagree on whether both must match",
      fix: "write the step on a range, as in 1-31/2, to run when either matches",
    };
  }
  const numbers = (field: { values: readonly unknown[] }): number[] => field.values.map(Number);
  const [months, days] = [numbers(fields.month), numbers(fields.dayOfMonth)];
  const dayExists = months.some((month) => days.some((day) => day <= (LONGEST_MONTHS[month - 1] ?? 0)));
  if (everyWeekday && !dayExists) return NEVER;

  // Every value is spelt out: systemd's steps and ranges are not cron's.
  const list = (values: number[], all: number): string => (values.length === all ? "*" : values.join(","));
  const time = `${list(numbers(fields.hour), 24)}:${list(numbers(fields.minute), 60)}:00`;
  const weekdays = unique(numbers(fields.dayOfWeek).map((day) => WEEKDAYS[day % 7])).join(",");
  const byDay = `*-${list(months, 12)}-${list(days, 31)} ${time}`;
  const byWeekday = `${weekdays} *-${list(months, 12)}-* ${time}`;
  // With both given, cron runs when either matches, and systemd only when both do.
  if (everyWeekday) return { calendar: [byDay] };
  return { calendar: everyDay || !dayExists ? [byWeekday] : [byDay, byWeekday] };
}

const NEVER = { problem: "never fires, as those months have no such day", fix: "correct the day or the month" };
