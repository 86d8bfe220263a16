import type * as CronParser from "cron-parser";
import { remembering, unique } from "../../core/collections";
import type { Problem } from "../../core/faults";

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
const CYCLES = ["hour", "month", "dayOfWeek"];
const FIELD = /^([\d*,/-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/;
const FULL_NAME =
  /\b((sun|mon|tues|wednes|thurs|fri|satur)day|tues|thurs?|january|february|march|april|june|july|august|sept|(septem|octo|novem|decem)ber)\b/g;
const FORM = 'write minute, hour, day of month, month and day of week, as in "0 7 * * 1-5"';

type Translation = { readonly calendar: string[]; readonly cron: string } | Problem;

/** Translates a cron expression to equivalent systemd calendar events, and to a cron form with all values listed. */
export const translateCron = remembering((expression: string): Translation => {
  const normal = expression
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(FULL_NAME, (name) => name.slice(0, 3))
    .replaceAll("?", "*");
  if (normal === "@reboot")
    return { problem: "is not a cron expression of five fields", fix: "declare a daemon, which starts at each boot" };
  if (/^(cron_)?tz=/.test(normal)) return { problem: "names a time zone", fix: "give that as the job's timeZone" };
  const written = (MACROS.get(normal) ?? normal).split(" ");
  if (written.length !== 5 || !written.every((field) => FIELD.test(field))) {
    return { problem: "is not a cron expression of five fields", fix: FORM };
  }
  let values: number[][];
  try {
    values = written.map(expandField);
  } catch (error) {
    return { problem: `does not parse (${(error as Error).message})`, fix: FORM };
  }
  const [minutes = [], hours = [], days = [], months = [], daysOfWeek = []] = values;
  const [everyDay, everyWeekday] = [written[2] === "*", written[4] === "*"];
  if (!everyDay && !everyWeekday && [written[2], written[4]].some((field) => field?.startsWith("*"))) {
    const problem =
      "has a day of month and a day of week, one starting with *, and crons disagree on whether both must match";
    return { problem, fix: "write the step on a range, as in 1-31/2, to run when either matches" };
  }
  const dayExists = months.some((month) => days.some((day) => day <= (LONGEST_MONTHS[month - 1] ?? 0)));
  if (everyWeekday && !dayExists)
    return { problem: "never fires, as those months have no such day", fix: "correct the day or the month" };

  // List every value, because steps and ranges mean different things in systemd and in cron.
  const list = (values: number[], all: number): string => (values.length === all ? "*" : values.join(","));
  const time = `${list(hours, 24)}:${list(minutes, 60)}:00`;
  const weekdays = unique(daysOfWeek.map((day) => WEEKDAYS[day % 7])).join(",");
  const byDay = `*-${list(months, 12)}-${list(days, 31)} ${time}`;
  const byWeekday = `${weekdays} *-${list(months, 12)}-* ${time}`;
  // With both a day of month and a weekday, cron fires when either matches. systemd needs two events for that.
  const [usesDay, usesWeekday] = [!everyDay && dayExists, !everyWeekday];
  const calendar = [...(usesDay || !usesWeekday ? [byDay] : []), ...(usesWeekday ? [byWeekday] : [])];
  // Kubernetes knows Sunday only as 0.
  const weekdayNumbers = unique(daysOfWeek.map((day) => day % 7)).sort();
  const dayFields = [usesDay ? days.join(",") : "*", list(months, 12), usesWeekday ? weekdayNumbers.join(",") : "*"];
  return { calendar, cron: [list(minutes, 60), list(hours, 24), ...dayFields].join(" ") };
});

const parseFields = remembering((expression: string) => {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- It is slow to load, and only a schedule needs it.
  const { CronExpressionParser } = require("cron-parser") as typeof CronParser;
  return CronExpressionParser.parse(expression).fields;
});

/** Parses each item of a list separately: cron allows overlapping items, but cron-parser refuses them. */
function expandField(field: string, position: number): number[] {
  const name = FIELDS[position] ?? "minute";
  const expand = (item: string): number[] => {
    if (item === "") throw new Error("a list has an empty item");
    return parseFields(FIELDS.map((_, index) => (index === position ? item : "*")).join(" "))[name].values.map(Number);
  };
  const values = field.split(",").flatMap((item) => {
    const [, from, to, step = "1"] = /^(\w+)-(\w+)(?:\/([1-9]\d*))?$/.exec(item) ?? [];
    const [[first = 0] = [], [last = 0] = []] = from && to ? [expand(from), expand(to)] : [];
    if (first <= last || !CYCLES.includes(name))
      return expand(name === "dayOfWeek" ? item.replace(/^7-(?!7)/, "0-") : item);
    // A range such as sat-sun or 22-2 runs through the end of the week or the day.
    const all = expand("*").filter((value) => name !== "dayOfWeek" || value < 7);
    const around = [...all.filter((value) => value >= first), ...all.filter((value) => value <= last)];
    return around.filter((_, index) => index % Number(step) === 0);
  });
  return unique(values).sort((a, b) => a - b);
}
