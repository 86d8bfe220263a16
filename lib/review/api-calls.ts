import { groupBy, unique } from "../model/collections";
import { apiLabel } from "../model/faults";
import type { BrainModel } from "../model/model";
import { ancestorsOf } from "../model/paths";
import { METHODS, parseUpstream } from "../model/urls";
import { apiOf } from "../network/apis";

/** The requests that a gateway passes below one path. */
export interface Calls {
  /** The upstream's scheme, host and port, or its param. */
  readonly origin: string;
  /** As the upstream sees it, with no final slash. */
  readonly prefix: string;
  /** The prefix itself can be asked for, and not only what is below it. */
  readonly exact: boolean;
  readonly methods: readonly string[];
  readonly secret: string;
  readonly why: string;
}

export function callsOf(brain: BrainModel): Calls[] {
  return brain.apis.map(apiOf).flatMap(({ name, upstream = "", paths, methods, secret, reason }) => {
    const parsed = typeof upstream === "string" ? parseUpstream(upstream) : upstream;
    if ("problem" in parsed) return [];
    const [origin, base] =
      "param" in parsed
        ? [`param ${parsed.param}`, ""]
        : [`${parsed.tls ? "https" : "http"}://${parsed.authority}`, parsed.path];
    const why = `${apiLabel(brain.name, name)}: ${reason}`;
    return unique(paths.map((path) => path.replace(/\/$/, ""))).map((path) => {
      return { origin, prefix: base + path, exact: path !== "", methods: unique(methods), secret, why };
    });
  });
}

export function callsText({ origin, prefix, methods, secret }: Calls): string {
  const verbs = methods.length === METHODS.length ? "any method" : methods.join(", ");
  return `${verbs} ${origin}${prefix || "/"} with the key ${secret}`;
}

/** What `calls` allow and `others` do not. Another key is another account at the upstream. */
export function callsBeyond(calls: readonly Calls[], others: readonly Calls[]): Calls[] {
  const keyOf = ({ secret, origin }: Calls, prefix: string): string => JSON.stringify([secret, origin, prefix]);
  const byPrefix = groupBy(others, (other) => keyOf(other, other.prefix));
  return calls.flatMap((one) => {
    const at = (prefix: string): Calls[] => byPrefix.get(keyOf(one, prefix)) ?? [];
    const above = one.prefix === "" ? [] : ["", ...ancestorsOf(one.prefix)].flatMap(at);
    const covering = [...above, ...at(one.prefix).filter(({ exact }) => exact || !one.exact)];
    const methods = one.methods.filter((method) => !covering.some((other) => other.methods.includes(method)));
    return methods.length > 0 ? [{ ...one, methods }] : [];
  });
}
