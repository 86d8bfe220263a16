import { GATEWAY_ID, PROXY_ID } from "../../../model/uid";
import { type Addressed, isAddressed, portList } from "../../../model/destinations";
import { privateRanges, rangeText } from "../../../model/ranges";
import { BRAND } from "../../../posture/layout";
import type { NetworkedBrain } from "../desired/types";
import { NETWORK, PORTS } from "../host-paths";

const { table, address } = NETWORK;
const FAMILIES = [
  ["ip", 4],
  ["ip6", 6],
] as const;
const CARRIED = "meta l4proto { tcp, udp }";

/** One call to nft loads it whole or not at all. */
export const DROP_TABLE = `add table ${table}\ndelete table ${table}\n`;

const block = (head: string, lines: readonly string[]): string =>
  `  ${head} {\n${lines.map((line) => `    ${line}\n`).join("")}  }\n`;
const set = (items: readonly (string | number)[]): string => `{ ${items.join(", ")} }`;

function accepting(one: Addressed): string {
  const ports = portList(one).map((text) => ` ${CARRIED} th dport ${text}`);
  return `${one.range.family === 4 ? "ip" : "ip6"} daddr ${one.cidr}${ports.join("")} accept`;
}

export function portsOf({ proxy, gateways }: NetworkedBrain): number[] {
  return [...(proxy ? [proxy] : []), ...gateways].map(({ port }) => port);
}

/** A table of our own. Its `accept` only ends our part: the host's other rules still apply. */
export function firewallRules(brains: readonly NetworkedBrain[]): string {
  const limited = brains.flatMap(({ name, uid, proxy }) =>
    proxy ? [{ name, uid, rules: proxy.destinations.filter(isAddressed).map(accepting) }] : [],
  );
  const ports = set(brains.flatMap(portsOf));
  const owners = set(brains.flatMap((brain) => portsOf(brain).map((port) => `${brain.uid} . ${port}`)));
  const output = [
    // Before any NAT, so that it judges the address that the brain asked for.
    "type filter hook output priority mangle; policy accept;",
    `ip daddr ${address} meta skuid . tcp dport ${owners} accept`,
    `ip daddr ${address} tcp dport ${ports} goto refuse`,
    // While a proxy is stopped, nobody else may answer on its ports.
    `ip saddr ${address} tcp sport ${ports} meta skuid != ${set([PROXY_ID, GATEWAY_ID])} drop`,
    `meta skuid vmap ${set([`${PROXY_ID} : jump proxy`, ...limited.map(({ uid, name }) => `${uid} : jump brain_${name}`)])}`,
  ];
  // Squid judges each brain's names itself. This holds if a name changes its address after that.
  const proxy = [
    "ct direction reply accept",
    `${CARRIED} th dport 53 accept`,
    ...new Set(limited.flatMap(({ rules }) => rules)),
    ...FAMILIES.map(
      ([word, family]) =>
        `${word} daddr ${set(
          privateRanges()
            .filter((one) => one.family === family)
            .map(rangeText),
        )} goto refuse`,
    ),
  ];
  const noted = FAMILIES.map(
    ([word, family]) =>
      `${CARRIED} th dport != ${PORTS.probe.join("-")} update @denied${family} { meta skuid . ${word} daddr . th dport }`,
  );
  return [
    `# ${BRAND}: what brains may reach. Written by horizon-iac.\n${DROP_TABLE}table ${table} {\n`,
    ...FAMILIES.map(([, family]) =>
      block(`set denied${family}`, [
        `type uid . ipv${family}_addr . inet_service; flags dynamic, timeout; timeout 7d; size 4096;`,
      ]),
    ),
    block("chain refuse", ["meta l4proto tcp reject with tcp reset", "reject"]),
    block("chain note", [...noted, "goto refuse"]),
    block("chain proxy", proxy),
    ...limited.map(({ name, rules }) =>
      block(`chain brain_${name}`, ["ct direction reply accept", ...rules, "goto note"]),
    ),
    block("chain output", output),
    "}\n",
  ].join("");
}

export const FIREWALL_CHECK = `# ${BRAND}: a brain with limited egress does not start without its rules. Written by horizon-iac.
nft list chain ${table} output | grep -qw "brain_$1" && nft list chain ${table} "brain_$1" | grep -q goto &&
  nft list chain ${table} refuse | grep -q reject && exit
echo "${BRAND}: the firewall rules of $1 are not loaded. Fix: systemctl restart ${NETWORK.firewallUnit}" >&2
exit 1
`;
