import { once } from "node:events";
import { sortedBy } from "../../model/collections";
import { secondsOf } from "../../model/duration";
import { quoted, refuse } from "../../model/faults";
import { isWithin } from "../../model/paths";
import { Denials } from "../../network/denials";
import type { NetworkRecord } from "../../network/records";
import { LOG_STREAMS } from "../../posture/layout";
import { printable, table } from "../../targets/host/render/report-text";
import { EXIT } from "../../targets/host/report";
import type { AuditRecord } from "./chain";
import { linesOf, verifyChain } from "./read";

export interface Query {
  readonly since?: string;
  readonly until?: string;
  readonly event?: string;
  readonly path?: string;
  readonly brain?: string;
  readonly run?: string;
  readonly others?: boolean;
  readonly verify?: boolean;
  readonly denied?: boolean;
  readonly json?: boolean;
}

const MOST_SHOWN = 40;
const EVENTS = [
  ...["created", "modified", "deleted", "moved", "monitor_start", "monitor_stop", "monitor_gap", "apply"],
  ...[
    "job_started",
    "job_resumed",
    "job_paused",
    "job_finished",
    "notify_failed",
    "operator_command",
    "operator_denied",
    "pruned",
  ],
  ...["egress", "api_request"],
];

function instant(field: string, text: string): string {
  // A time with no zone is UTC, as the records are.
  const iso = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?)?$/i.exec(text);
  const time = iso ? Date.parse(text.length > 10 && !iso[1] ? `${text}Z` : text) : Date.now() - 1000 * secondsOf(text);
  if (!Number.isNaN(time)) return new Date(time).toISOString();
  return refuse({
    construct: "Audit",
    field: `--${field}`,
    problem: `${quoted(text)} is not a time`,
    fix: 'give an age such as "24h", or 2026-01-31T09:00',
  });
}

function filterOf({ since, until, event, path, brain, run, others }: Query): (record: AuditRecord) => boolean {
  const [from, to] = [since && instant("since", since), until && instant("until", until)];
  const events = event
    ?.toLowerCase()
    .split(",")
    .map((name) => name.trim());
  const stop = (field: string, problem: string, fix: string): never =>
    refuse({ construct: "Audit", field, problem, fix });
  for (const name of events?.filter((one) => !EVENTS.includes(one)) ?? [])
    stop("--event", `${quoted(name)} is no event`, `use ${EVENTS.join(", ")}`);
  if (path && !path.startsWith("/")) stop("--path", `${quoted(path)} is not absolute`, "give the path on the host");
  const under = (record: AuditRecord, folder: string): boolean =>
    [record.src, record.dest].some((one) => typeof one === "string" && isWithin(one, folder.replace(/(?<=.)\/+$/, "")));
  return (record) =>
    (!from || (record.ts ?? "") >= from) &&
    (!to || (record.ts ?? "") < to) &&
    (!events || events.includes(record.event)) &&
    (!path || under(record, path)) &&
    (!brain || record.brain === brain || under(record, `${String(record.horizon_root)}/brains/${brain}`)) &&
    (!run || record.run_id === run) &&
    (!others || record.run_id === undefined);
}

function detailOf({
  ts,
  source,
  horizon_root,
  event,
  format_version,
  seq,
  prev,
  hash,
  src,
  dest,
  watching,
  ...rest
}: AuditRecord): string {
  const paths = [src, dest].filter((one) => typeof one === "string").map((one) => quoted(one));
  return [paths.join(" -> "), ...Object.entries(rest).map(([key, value]) => `${key}=${JSON.stringify(value)}`)]
    .join(" ")
    .trim();
}

/** What the firewall refused, which no proxy saw. */
type Refusals = () => Pick<NetworkRecord, "brain" | "destination">[];

async function listDenied(logs: string, query: Query, refusals: Refusals): Promise<number> {
  const [matches, denials] = [filterOf(query), new Denials()];
  for await (const { record } of linesOf(logs, "network")) {
    if (record?.event === "egress" && record.verdict === "denied" && matches(record))
      denials.add(record as NetworkRecord);
  }
  for (const refusal of refusals()) if ((query.brain ?? refusal.brain) === refusal.brain) denials.add(refusal);
  process.stdout.write(denials.render(query.json === true));
  return EXIT.clean;
}

/** Prints the records that match, or checks the hash chains. Returns the exit status. */
export async function audit(logs: string, query: Query, refusals: Refusals = () => []): Promise<number> {
  if (query.verify) return verify(logs, query.json);
  if (query.denied) return listDenied(logs, query, refusals);
  const matches = filterOf(query);
  const counts = new Map<string, { all: number; ours: number }>();
  const newest: AuditRecord[] = [];
  for (const stream of LOG_STREAMS) {
    const shown: AuditRecord[] = [];
    for await (const { record, text } of linesOf(logs, stream)) {
      if (!record || !matches(record)) continue;
      if (query.json && !process.stdout.write(`${text}\n`)) await once(process.stdout, "drain");
      const { all, ours } = counts.get(record.event) ?? { all: 0, ours: 0 };
      counts.set(record.event, { all: all + 1, ours: ours + Number(record.run_id !== undefined) });
      if (shown.push(record) > MOST_SHOWN) shown.shift();
    }
    newest.push(...shown);
  }
  if (query.json) return EXIT.clean;

  const total = [...counts.values()].reduce((sum, { all }) => sum + all, 0);
  const last = sortedBy(newest, ({ ts }) => ts ?? "").slice(-MOST_SHOWN);
  const lines = [
    ...table([
      ["TIME (UTC)", "EVENT", "DETAIL"],
      ...last.map((record) => [record.ts?.slice(0, 19) ?? "", record.event, detailOf(record)]),
    ]),
    ...(total > last.length ? [`The newest ${last.length} of ${total}. --json prints them all.`] : []),
    "",
    ...table([
      ["EVENT", "COUNT", "BY OUR APPLIES"],
      ...sortedBy(counts, ([event]) => event).map(([event, { all, ours }]) => [event, `${all}`, `${ours}`]),
    ]),
  ];
  process.stdout.write(printable(total > 0 ? lines : ["No records match."]));
  return EXIT.clean;
}

async function verify(logs: string, json: boolean | undefined): Promise<number> {
  const verdicts = await Promise.all(LOG_STREAMS.map((stream) => verifyChain(logs, stream)));
  const lines = verdicts.flatMap(({ stream, records, unchained, head, breaks }) => [
    ...breaks,
    `${stream}: ${breaks.length > 0 ? "BROKEN" : "whole"}, ${records} records` +
      (unchained > 0 ? `, after ${unchained} lines that are not chained` : "") +
      (head ? `, ending in ${head.hash}` : ""),
  ]);
  process.stdout.write(json ? `${JSON.stringify(verdicts)}\n` : printable(lines));
  return verdicts.some(({ breaks }) => breaks.length > 0) ? EXIT.pending : EXIT.clean;
}
