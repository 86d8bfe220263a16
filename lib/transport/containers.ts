import { label, quoted, refuse } from "../model/faults";
import { IMAGE } from "../targets/container/image-paths";
import { brainOfLabel, LABELS } from "../targets/container/labels";
import type { Report } from "../targets/host/report";
import { ADMIN_CONTAINER, COMPANION_CONTAINER, MAIN_CONTAINER } from "../targets/kubernetes/names";
import { findReport } from "./envelope";
import { type Exchange, exchange, type Reply } from "./ssh";

/** A Compose project or a `HorizonDocker`, or a Kubernetes namespace. The user's own client and its settings reach it. */
export type Place = { readonly docker: string } | Namespace;

export interface Namespace {
  readonly namespace: string;
  readonly context?: string;
}

export interface Member {
  readonly name: string;
  /** Absent for the admin container and for a companion. */
  readonly brain?: string;
  readonly companionOf?: string;
  /** In Docker, whether its egress is limited. */
  readonly limited?: boolean;
  readonly layout?: string;
  readonly state: "running" | "suspended" | "down";
  /** The client's command that runs `horizon-aios` in it. */
  readonly exec: (terminal: boolean) => string[];
  /** The one that prints its log. */
  readonly logs: string[];
}

export function placeLabel(place: Place): string {
  return "docker" in place ? label("Docker deployment", place.docker) : label("Namespace", place.namespace);
}

export async function ask(place: Place, argv: string[]): Promise<string> {
  const { status, stdout, stderr } = await exchange(placeLabel(place), undefined, { argv, input: "" });
  if (status === 0) return stdout;
  return refuse({
    construct: placeLabel(place),
    field: argv[0] ?? "",
    problem: stderr.trim().split("\n").at(-1) ?? "",
    fix: "check that this client reaches it",
  });
}

async function dockerMembers(place: Place & { docker: string }): Promise<Member[]> {
  const labels = [LABELS.layout, LABELS.brain, LABELS.companion, LABELS.egress].map((name) => `{{.Label "${name}"}}`);
  const format = `{{.Names}} {{.State}} ${labels.join(" ")}`;
  const filter = `label=${LABELS.deployment}=${place.docker}`;
  const lines = (await ask(place, ["docker", "ps", "--all", "--filter", filter, "--format", format])).split("\n");
  return lines
    .filter((line) => line !== "")
    .map((line) => line.split(" "))
    .map(([name = "", state, layout, brain, companion, egress]) => ({
      name,
      layout,
      brain: brain || undefined,
      companionOf: companion || undefined,
      limited: Boolean(egress),
      logs: ["docker", "logs", name],
      state: state === "running" ? state : "down",
      exec: (terminal) => ["docker", "exec", terminal ? "-it" : "-i", name, IMAGE.command],
    }));
}

export function kubectlFor({ namespace, context }: Namespace): string[] {
  return ["kubectl", `--namespace=${namespace}`, ...(context ? [`--context=${context}`] : [])];
}

const containerOf = (brain?: string, companion?: string): string =>
  brain ? MAIN_CONTAINER : companion ? COMPANION_CONTAINER : ADMIN_CONTAINER;

async function podMembers(place: Namespace): Promise<Member[]> {
  const kubectl = kubectlFor(place);
  const labelOf = (name: string): string => `{.metadata.labels.${name.replace(".", "\\.")}}`;
  const columns = `{.metadata.name} {.spec.replicas} ${labelOf(LABELS.layout)} ${labelOf(LABELS.brain)} ${labelOf(LABELS.companion)}`;
  const listing = await ask(place, [
    ...kubectl,
    "get",
    "statefulsets",
    "-l",
    LABELS.install,
    `--output=jsonpath={range .items[*]}${columns}{"\\n"}{end}`,
  ]);
  return listing
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => line.split(" "))
    .map(([name, replicas, layout, brain, companion]) => ({
      layout,
      name: `${name}-0`,
      brain: brain ? brainOfLabel(brain) : undefined,
      companionOf: companion ? brainOfLabel(companion) : undefined,
      logs: [...kubectl, "logs", `${name}-0`, "-c", containerOf(brain, companion)],
      state: replicas === "0" ? "suspended" : "running",
      exec: (terminal) => [
        ...kubectl,
        "exec",
        terminal ? "-it" : "-i",
        `${name}-0`,
        "-c",
        containerOf(brain, companion),
        "--",
        IMAGE.command,
      ],
    }));
}

export async function membersOf(place: Place): Promise<Member[]> {
  const members = await ("docker" in place ? dockerMembers(place) : podMembers(place));
  if (members.length > 0) return members;
  const fix =
    "docker" in place
      ? "give the name that `docker compose ls` or the HorizonDocker shows"
      : "check the name, and the context";
  return refuse({ construct: placeLabel(place), field: "name", problem: "holds no container of ours", fix });
}

/** The brain's own container if it has one, and otherwise the admin container. */
export async function memberFor(place: Place, brain?: string): Promise<Member> {
  const members = await membersOf(place);
  const isShared = members.some(({ layout }) => layout === "shared");
  const member = members.find((one) => !one.companionOf && one.brain === (isShared ? undefined : brain));
  if (member?.state === "running") return member;
  const what = brain === undefined ? "the admin container" : `the container of ${quoted(brain)}`;
  return refuse({
    construct: placeLabel(place),
    field: "brain",
    problem: `${what} is ${member?.state ?? "not there"}`,
    fix: "deploy or start it first",
  });
}

export function inMember(
  place: Place,
  member: Member,
  args: readonly string[],
  streams: Partial<Exchange> = {},
): Promise<Reply> {
  const argv = [...member.exec(streams.attach === "terminal"), ...args];
  return exchange(placeLabel(place), undefined, { argv, input: "", ...streams });
}

/** Runs a command that prints a report. */
export async function callMember(
  place: Place,
  member: Member,
  args: readonly string[],
  streams: Partial<Exchange> = {},
): Promise<Report> {
  const { stdout, stderr } = await inMember(place, member, [...args, "--json"], streams);
  const report = findReport(streams.download === undefined ? stdout : stderr);
  const problem = `${args[0]} could not run in it (${stderr.trim().split("\n").at(-1)})`;
  return report ?? refuse({ construct: label("Container", member.name), field: "state", problem, fix: "see its log" });
}
