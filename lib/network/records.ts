import { destinationText, parseEgress } from "../model/destinations";

/** A name that can never resolve. The proof asks the proxy for it, and that is not logged. */
export const PROBE_HOST = "horizon-aios-probe.invalid";

export interface NetworkRecord extends Readonly<Record<string, unknown>> {
  readonly event: "egress" | "api_request";
  readonly brain: string;
  /** `HOST:PORT`. */
  readonly destination: string;
  readonly verdict: "allowed" | "denied";
}

/** From a log line of Squid or HAProxy: kind, brain, grant, method, host, port, status, verdict and path. */
export function recordOf(line: string): NetworkRecord | undefined {
  const [kind, brain = "-", grant, method, host = "-", port = "-", status, outcome = "", path] = line.split(" ");
  if ((kind !== "proxy" && kind !== "gateway") || host === PROBE_HOST || (host === "-" && status === "0"))
    return undefined;
  const allowed =
    kind === "gateway" ? outcome === "allowed" : /^TCP_(?!DENIED)/.test(outcome) || /^50\d$/.test(status ?? "");
  return {
    event: kind === "proxy" ? "egress" : "api_request",
    brain,
    destination: `${/^[\da-f]*:/.test(host) ? `[${host}]` : host}:${port}`,
    verdict: allowed ? "allowed" : "denied",
    method,
    status: Number(status),
    ...(kind === "gateway" && { grant, path }),
  };
}

/** The entry of `egress` that would allow a destination. The brain chose that text, so it must prove to be one host. */
export function entryFor(destination: string): string | undefined {
  const parsed = /[*/]/.test(destination) ? [] : parseEgress(destination);
  const [one] = "problem" in parsed ? [] : parsed;
  if (!one?.ports) return undefined;
  const isWeb = "name" in one && one.name.includes(".") && [80, 443].includes(one.ports[0]);
  return destinationText(isWeb ? { name: one.name } : one);
}
