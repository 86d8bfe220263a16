import { type Destination, destinationText, parseEgress } from "../model/destinations";
import { label, podLabel } from "../model/faults";
import type { BrainModel } from "../model/model";
import { isCovered } from "../network/coverage";

/** One way out of a brain. */
export interface Way {
  readonly text: string;
  readonly why: string;
  /** Absent where only the binding or the cluster knows what the text means. */
  readonly destination?: Destination;
}

export const ANYWHERE = "any destination";

export function waysOf({ name, egress, pod }: BrainModel): Way[] {
  const about = `egress of ${label("Brain", name)}`;
  // A pod has no way out but what it is given.
  if (egress === undefined && !pod) return [{ text: ANYWHERE, why: `${about} is not set` }];
  const ways = [
    ...(egress ?? []).flatMap((entry): Way[] => {
      if (typeof entry !== "string") return [{ text: `param ${entry.param}`, why: about }];
      const parsed = parseEgress(entry);
      return ("problem" in parsed ? [] : parsed).map((destination) => {
        const text = destinationText(destination);
        return { text, destination, why: text === entry ? about : `"${entry}" in ${about}` };
      });
    }),
    ...(pod?.outbound ?? []).map((rule) => ({
      text: rule === "internet" ? "the internet" : JSON.stringify(rule),
      why: `outbound of ${podLabel(name)}`,
    })),
  ];
  return [...new Map(ways.map((way) => [way.text, way])).values()];
}

/** The ways that lead somewhere which all of `others` together do not. */
export function waysBeyond(ways: readonly Way[], others: readonly Way[]): Way[] {
  const texts = new Set(others.map(({ text }) => text));
  if (texts.has(ANYWHERE)) return [];
  const known = others.flatMap(({ destination }) => destination ?? []);
  return ways.filter(({ text, destination }) => !texts.has(text) && !(destination && isCovered(destination, known)));
}
