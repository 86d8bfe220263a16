import { own } from "../model/collections";
import { type Destination, destinationText, parseEgress } from "../model/destinations";
import { apiLabel, type Fault, label, quoted } from "../model/faults";
import type { BrainModel, Values } from "../model/model";
import type { Param } from "../model/param";
import { parseUpstream, type Upstream } from "../model/urls";
import { type Api, apiOf } from "./apis";

/** Where a target puts one brain's listeners. */
export interface Listeners {
  /** With no grant, the proxy's. */
  readonly portOf: (grant?: string) => number;
  readonly tokenOf: (grant: string) => string;
}

export interface Gateway extends Omit<Api, "upstream" | "port"> {
  readonly upstream: Upstream;
  readonly port: number;
  readonly token: string;
  readonly key: string;
}

/** A brain's ways out, with every value known. */
export interface BrainNetwork {
  readonly name: string;
  /** Absent where its egress is not limited. */
  readonly proxy?: { readonly port: number; readonly destinations: readonly Destination[] };
  readonly gateways: readonly Gateway[];
}

export const usesNetwork = ({ egress, apis }: Pick<BrainModel, "egress" | "apis">): boolean =>
  egress !== undefined || apis.length > 0;

/** A param may hold several entries, with commas or spaces between them. */
export function destinationsOf(
  brain: Pick<BrainModel, "name" | "egress">,
  params: Values["params"],
  faults: Fault[],
): Destination[] {
  const entries = (brain.egress ?? []).flatMap((entry): [string, Param?][] =>
    typeof entry === "string"
      ? [[entry]]
      : (own(params, entry.param) ?? "")
          .split(/[\s,]+/)
          .filter(Boolean)
          .map((one) => [one, entry]),
  );
  const all = entries.flatMap(([text, from]) => {
    const parsed = parseEgress(text);
    if (!("problem" in parsed)) return parsed;
    faults.push({
      construct: label("Brain", brain.name),
      field: "egress",
      problem: `the param ${quoted(from?.param ?? "")} ${parsed.problem}`,
      fix: parsed.fix,
    });
    return [];
  });
  return [...new Map(all.map((one) => [destinationText(one), one])).values()];
}

/** Adds a fault for each param or secret that cannot serve. */
export function networkOf(
  brain: Pick<BrainModel, "name" | "egress" | "apis">,
  { params, secrets }: Values,
  { portOf, tokenOf }: Listeners,
  faults: Fault[],
): BrainNetwork {
  const gateways = brain.apis.map(apiOf).flatMap((api): Gateway[] => {
    const construct = apiLabel(brain.name, api.name);
    const upstream = parseUpstream(
      (typeof api.upstream === "object" ? own(params, api.upstream.param) : api.upstream) ?? "",
    );
    const key = own(secrets, api.secret)?.trim() ?? "";
    if (!/^[ -~]{1,4096}$/.test(key))
      faults.push({
        construct,
        field: "secret",
        problem: "its value cannot stand in a header",
        fix: "give one line of at most 4,096 ASCII characters",
      });
    if (!("problem" in upstream)) return [{ ...api, upstream, key, port: portOf(api.name), token: tokenOf(api.name) }];
    faults.push({ construct, field: "upstream", problem: `the param's value ${upstream.problem}`, fix: upstream.fix });
    return [];
  });
  const proxy = brain.egress && { port: portOf(), destinations: destinationsOf(brain, params, faults) };
  return { name: brain.name, proxy, gateways };
}

/** Programs differ in the letter case that they read. */
const inBothCases = (name: string): string[] => [name, name.toUpperCase()];
export const PROXY_VARIABLES = ["http_proxy", "https_proxy"].flatMap(inBothCases);
export const BYPASS_VARIABLES = inBothCases("no_proxy");

/** What tells a brain's programs of its listeners at `host`. The proxy passes declared addresses too. */
export function networkEnvironment(
  brain: Pick<BrainModel, "egress" | "apis">,
  host: string,
  { portOf, tokenOf }: Listeners,
): Record<string, string> {
  const setting = (names: readonly string[], value: string): [string, string][] => names.map((name) => [name, value]);
  const bypass = new Set([host, "localhost", "127.0.0.1", "::1"]);
  return Object.fromEntries([
    ...(brain.egress
      ? [
          ...setting(PROXY_VARIABLES, `http://${host}:${portOf()}`),
          ...setting(BYPASS_VARIABLES, [...bypass].join(",")),
          ...setting(["NODE_USE_ENV_PROXY"], "1"),
        ]
      : []),
    ...brain.apis
      .map(apiOf)
      .flatMap(({ name, urlVariables, tokenVariables, urlSuffix }) => [
        ...setting(urlVariables, `http://${host}:${portOf(name)}${urlSuffix}`),
        ...setting(tokenVariables, tokenOf(name)),
      ]),
  ]);
}
