import { bracketed, type Destination, isNamed, parseEgress } from "../model/destinations";
import type { BrainModel } from "../model/model";
import { parseUpstream } from "../model/urls";
import { apiOf } from "../network/apis";

export function destinationsIn(entries: readonly string[]): Destination[] {
  return entries.map(parseEgress).flatMap((parsed) => ("problem" in parsed ? [] : parsed));
}

/** All that a brain's egress and API grants name, and the params among them, whose values a declaration cannot know. */
export function networkReachOf({ egress = [], apis }: BrainModel): { known: Destination[]; params: string[] } {
  const upstreams = apis.map(apiOf).map(({ upstream = "" }) => {
    const parsed = typeof upstream === "string" ? parseUpstream(upstream) : undefined;
    return parsed && "host" in parsed ? `${bracketed(parsed.host)}:${parsed.port}` : upstream;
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
  return networkReachOf(brain).known.some((one) => !isNamed(one) && one.cidr.endsWith("/0"));
}
