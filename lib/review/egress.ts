import { unique } from "../model/collections";
import {
  type Addressed,
  allowedPorts,
  coversName,
  type Destination,
  destinationText,
  isAddressed,
  isNamed,
  parseEgress,
} from "../model/destinations";
import { label, podLabel } from "../model/faults";
import type { BrainModel } from "../model/model";
import { without } from "../model/ranges";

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

const holds = (one: Destination, port: number): boolean =>
  allowedPorts(one).some(([first, last]) => first <= port && port <= last);

const overlaps = ({ range: a }: Addressed, { range: b }: Addressed): boolean =>
  a.family === b.family && a.first <= b.last && b.first <= a.last;

/** What a name resolves to is not known here, so an address covers no name, and a name no address. */
function isCovered(one: Destination, others: readonly Destination[]): boolean {
  const near: Destination[] = isNamed(one)
    ? others.filter(isNamed).filter((other) => coversName(other, one))
    : others.filter(isAddressed).filter((other) => overlaps(other, one));
  // A gap can start only at the first port, or just after another entry's last.
  const starts = [
    ...allowedPorts(one).map(([first]) => first),
    ...near.flatMap(allowedPorts).map(([, last]) => last + 1),
  ];
  return unique(starts)
    .filter((port) => holds(one, port))
    .every((port) => {
      const open = near.filter((other) => holds(other, port));
      const ranges = open.filter(isAddressed).map(({ range }) => range);
      return isNamed(one) ? open.length > 0 : without([one.range], ranges).length === 0;
    });
}
