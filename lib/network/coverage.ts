import { unique } from "../model/collections";
import { type Destination, isAddressed, isNamed, type Named, type Ports } from "../model/destinations";
import { covers, without } from "../model/ranges";

/* What a name resolves to is not known here, so an address covers no name, and a name no address. */

/** Port 0 stands for the protocols that have no ports. */
function allowedPorts(one: Destination): Ports[] {
  if (one.ports) return [one.ports];
  return isNamed(one) ? [80, 443].map((port) => [port, port]) : [[0, 65535]];
}

const allows = (one: Destination, port: number): boolean =>
  allowedPorts(one).some(([first, last]) => first <= port && port <= last);

const coversName = (outer: Named, inner: Named): boolean =>
  outer.name === inner.name || (outer.name.startsWith("*.") && inner.name.endsWith(outer.name.slice(1)));

function coversHost(outer: Destination, inner: Destination): boolean {
  if (isNamed(outer)) return isNamed(inner) && coversName(outer, inner);
  return !isNamed(inner) && covers(outer.range, inner.range);
}

/** Two wildcards, like two CIDR ranges, overlap only where one holds the other. */
export const sharesHost = (one: Destination, other: Destination): boolean =>
  coversHost(one, other) || coversHost(other, one);

/** Whether all of `others` together lead wherever `one` does. */
export function isCovered(one: Destination, others: readonly Destination[]): boolean {
  const near = others.filter((other) => (isNamed(one) ? coversHost(other, one) : sharesHost(other, one)));
  // A gap can start only at the first port, or just after another entry's last.
  const starts = [
    ...allowedPorts(one).map(([first]) => first),
    ...near.flatMap(allowedPorts).map(([, last]) => last + 1),
  ];
  return unique(starts)
    .filter((port) => allows(one, port))
    .every((port) => {
      const open = near.filter((other) => allows(other, port));
      const ranges = open.filter(isAddressed).map(({ range }) => range);
      return isNamed(one) ? open.length > 0 : without([one.range], ranges).length === 0;
    });
}

/** Stricter, for a gate: no range of ports or addresses may need two entries. */
export function fitsOneOf(one: Destination, others: readonly Destination[]): boolean {
  return allowedPorts(one).every((ports) => others.some((other) => isCovered({ ...one, ports }, [other])));
}
