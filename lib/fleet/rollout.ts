import { chunks, groupBy, unique } from "../model/collections";
import { type Fault, label, quoted, refuse, refuseAny } from "../model/faults";
import { type Model, paramNames } from "../model/model";
import { select, type Selector } from "../model/selection";
import { type AnyHost, hostFault, MOST_HOSTS } from "./inventory";

const DEFAULT_BATCH_SIZE = 5;

export interface Assignment<Host> {
  /** With its address filled in, and its params named as the declaration names them. */
  readonly host: Host & { readonly host: unknown };
  readonly brains: readonly string[];
}

export interface RolloutOptions {
  readonly brains?: Selector;
  readonly batchSize?: number;
  /** The port of the hosts that name none. */
  readonly port?: unknown;
}

/**
 * Gives each host its brains, and puts the hosts in waves: the canaries, the others in batches, and last those that
 * retire, so that their successors are proved first.
 */
export function planRollout<Host extends AnyHost>(
  construct: string,
  whole: Model,
  hosts: readonly Host[],
  { brains: selector, batchSize = DEFAULT_BATCH_SIZE, port = 22 }: RolloutOptions = {},
): Assignment<Host>[][] {
  checkHostCount(construct, hosts.length);
  const eligible = new Set(select(construct, whole, "elsewhere", selector).brains.map(({ name }) => name));
  const brains = whole.brains.filter(({ name }) => eligible.has(name));
  const staying = hosts.filter(({ retire }) => !retire);
  const faults = [...duplicates(hosts, port), ...unmatchedLabels(whole, brains, staying)];

  const declared = paramNames(whole);
  const assign = (host: Host): Assignment<Host> => {
    const labels = new Set(host.labels);
    const here = brains.filter(({ hostLabels }) => hostLabels?.some((one) => labels.has(one)) ?? true);
    return {
      host: { ...host, host: host.host ?? host.name, params: declaredParams(host, declared, faults) },
      brains: here.map(({ name }) => name),
    };
  };
  const marked = staying.filter(({ canary }) => canary);
  const canaries = new Set(marked.length > 0 ? marked : staying.slice(0, 1));
  const groups = [[...canaries], staying.filter((host) => !canaries.has(host)), hosts.filter(({ retire }) => retire)];
  const waves = groups.flatMap((group) => chunks(group.map(assign), batchSize));
  refuseAny(faults);
  return waves;
}

export function checkHostCount(construct: string, count: number): void {
  const stop = (problem: string, fix: string): never => refuse({ construct, field: "hosts", problem, fix });
  // An emptied file must not read as an order to retire the fleet.
  if (count === 0) stop("there are none", "list at least one");
  if (count > MOST_HOSTS) stop(`${count} are past the limit of ${MOST_HOSTS}`, "split them between stacks");
}

function* duplicates(hosts: readonly AnyHost[], usualPort: unknown): Iterable<Fault> {
  const addressOf = (one: AnyHost): unknown => {
    const { host = one.name, port = usualPort } = one;
    const isKnown = typeof host === "string" && typeof port === "number";
    return isKnown ? `${host.toLowerCase().replace(/\.$/, "")} ${port}` : one;
  };
  const reported = new Set<AnyHost>();
  for (const [field, key] of Object.entries({ name: ({ name }: AnyHost) => name.toLowerCase(), host: addressOf })) {
    for (const [first, ...others] of groupBy<AnyHost, unknown>(hosts, key).values()) {
      const problem = `is a duplicate of ${quoted(first.name)}${first.place ? ` at ${first.place}` : ""}`;
      for (const other of others.filter((one) => !reported.has(one))) {
        reported.add(other);
        yield hostFault(other, field, problem, "list each machine once, under a name of its own");
      }
    }
  }
}

/** Either way round it is most often a slip of the pen, which would retire a brain. */
function* unmatchedLabels(whole: Model, brains: Model["brains"], hosts: readonly AnyHost[]): Iterable<Fault> {
  const ofBrains = new Set(whole.brains.flatMap(({ hostLabels = [] }) => hostLabels));
  const ofHosts = new Set(hosts.flatMap(({ labels = [] }) => labels));
  for (const host of hosts) {
    for (const stray of unique(host.labels ?? []).filter((one) => !ofBrains.has(one)))
      yield hostFault(
        host,
        "labels",
        `${quoted(stray)} matches no brain`,
        "correct it, or add it to a brain's hostLabels",
      );
  }
  if (hosts.length === 0) return;
  for (const { name, hostLabels = [] } of brains) {
    for (const stray of unique(hostLabels).filter((one) => !ofHosts.has(one))) {
      const fix = "correct it, or give it to a host of the inventory";
      yield { construct: label("Brain", name), field: "hostLabels", problem: `${quoted(stray)} matches no host`, fix };
    }
  }
}

/** A spreadsheet's header may have another letter case. */
function declaredParams(host: AnyHost, declared: readonly string[], faults: Fault[]): Record<string, unknown> {
  const entries = Object.entries(host.params ?? {}).flatMap(([given, value]): [string, unknown][] => {
    const fitting = declared.includes(given)
      ? [given]
      : declared.filter((one) => one.toLowerCase() === given.toLowerCase());
    if (fitting.length === 1) return fitting.map((name) => [name, value]);
    faults.push(hostFault(host, `params.${given}`, "is not a param of the declaration", "correct it, or remove it"));
    return [];
  });
  return Object.fromEntries(entries);
}
