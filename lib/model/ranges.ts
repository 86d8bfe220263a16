import ipaddr from "ipaddr.js";

/** Addresses, with both ends included. */
export interface Range {
  readonly family: 4 | 6;
  readonly first: bigint;
  readonly last: bigint;
}

/** `cidr` is valid, and any bits below its prefix are dropped. */
export function rangeOf(cidr: string): Range {
  const [address, prefix] = ipaddr.parseCIDR(cidr);
  const bytes = Buffer.from(address.toByteArray());
  const below = (1n << BigInt(8 * bytes.length - prefix)) - 1n;
  const first = BigInt(`0x${bytes.toString("hex")}`) & ~below;
  return { family: bytes.length === 4 ? 4 : 6, first, last: first | below };
}

export function addressText(family: 4 | 6, value: bigint): string {
  return ipaddr
    .fromByteArray([...Buffer.from(value.toString(16).padStart(family === 4 ? 8 : 32, "0"), "hex")])
    .toString();
}

/** As both nftables and Squid read it. */
export function rangeText({ family, first, last }: Range): string {
  return first === last ? addressText(family, first) : `${addressText(family, first)}-${addressText(family, last)}`;
}

export function covers(outer: Range, inner: Range): boolean {
  return outer.family === inner.family && outer.first <= inner.first && inner.last <= outer.last;
}

export function without(ranges: readonly Range[], holes: readonly Range[]): Range[] {
  const cut = (range: Range, hole: Range): Range[] =>
    range.family !== hole.family || hole.last < range.first || range.last < hole.first
      ? [range]
      : [
          { ...range, last: hole.first - 1n },
          { ...range, first: hole.last + 1n },
        ].filter(({ first, last }) => first <= last);
  return holes.reduce<Range[]>((left, hole) => left.flatMap((range) => cut(range, hole)), [...ranges]);
}

/** This machine, its neighbours, and the clouds' metadata services. */
export function privateRanges(): Range[] {
  return `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/127 fc00::/7 fe80::/9 ff00::/8`
    .split(/\s+/)
    .map(rangeOf);
}
