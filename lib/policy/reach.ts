import { isIP } from "node:net";
import { allowedPorts, coversName, type Destination, isNamed, parseEgress } from "../model/destinations";
import type { BrainModel } from "../model/model";
import { covers } from "../model/ranges";
import { parseUpstream } from "../model/urls";
import { apiOf } from "../network/apis";

export function destinationsIn(entries: readonly string[]): Destination[] {
  return entries.map(parseEgress).flatMap((parsed) => ("problem" in parsed ? [] : parsed));
}

function coversHost(outer: Destination, inner: Destination): boolean {
  if (isNamed(outer)) return isNamed(inner) && coversName(outer, inner);
  return !isNamed(inner) && covers(outer.range, inner.range);
}

export function isCovered(inner: Destination, outers: readonly Destination[]): boolean {
  const allowed = outers.filter((outer) => coversHost(outer, inner)).flatMap(allowedPorts);
  return allowedPorts(inner).every(([first, last]) => allowed.some((ports) => ports[0] <= first && last <= ports[1]));
}

export const sharesHost = (one: Destination, other: Destination): boolean =>
  coversHost(one, other) || coversHost(other, one);

/** All that a brain's egress and API grants name, and the params among them, whose values a declaration cannot know. */
export function reachOf({ egress = [], apis }: BrainModel): { known: Destination[]; params: string[] } {
  const upstreams = apis.map(apiOf).map(({ upstream = "" }) => {
    const parsed = typeof upstream === "string" ? parseUpstream(upstream) : undefined;
    return parsed && "host" in parsed
      ? `${isIP(parsed.host) === 6 ? `[${parsed.host}]` : parsed.host}:${parsed.port}`
      : upstream;
  });
  const entries = [...egress, ...upstreams];
  return {
    known: destinationsIn(entries.filter((entry) => typeof entry === "string")),
    params: entries.flatMap((entry) => (typeof entry === "string" ? [] : entry.param)),
  };
}

/** A pod has no way out but what it is given. */
export function hasOpenEgress(brain: BrainModel): boolean {
  if (brain.egress === undefined) return !brain.pod || brain.pod.outbound.length > 0;
  return reachOf(brain).known.some((one) => !isNamed(one) && one.cidr.endsWith("/0"));
}
