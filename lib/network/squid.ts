import { groupBy } from "../model/collections";
import { type Addressed, type Destination, isAddressed, isNamed, type Named, portList } from "../model/destinations";
import { privateRanges, type Range, rangeText, without } from "../model/ranges";
import { BRAND } from "../posture/layout";
import type { BrainNetwork } from "./brain-network";

/** Squid listens on at most 128. */
export const PORTS_PER_SQUID = 120;

/** With -n, neither kind of rule asks DNS, so a name that is denied never leaves the machine. */
const nameRule = ({ name }: Named): string =>
  `dstdom_regex -n -i ^${name.replaceAll(".", "\\.").replace("*", ".+")}\\.?$`;

function byPorts<One extends Destination>(all: readonly One[]): [ports: string | undefined, alike: One[]][] {
  return [...groupBy(all, (one) => portList(one)[0])];
}

function rulesOf(brain: string, destinations: readonly Destination[]): string[] {
  const lines: string[] = [];
  const acl = (rules: readonly string[]): string => {
    const name = `${brain}-${lines.length}`;
    lines.push(...rules.map((rule) => `acl ${name} ${rule}`));
    return name;
  };
  const allow = (...acls: string[]): void => void lines.push(`http_access allow brain-${brain} ${acls.join(" ")}`);
  const onPorts = (ports: string | undefined): string[] => (ports === undefined ? [] : [acl([`port ${ports}`])]);

  const addresses = destinations.filter(isAddressed);
  const rangesOf = (some: readonly Addressed[]): Range[] => some.map(({ range }) => range);
  const onAnyPort = addresses.filter(({ ports }) => !ports);
  // A rule matches if any of a name's addresses does, so it lists what stays closed and not what is opened.
  const openings = byPorts(addresses).map(([ports, alike]) => {
    const [opened, onThese] = [rangesOf([...alike, ...onAnyPort]), onPorts(ports)];
    const disjoint = opened.flatMap((range, index) => without([range], opened.slice(0, index)));
    allow(...onThese, "literal", acl(disjoint.map((range) => `dst -n ${rangeText(range)}`)));
    const closed = without(privateRanges(), opened).map((range) => `dst ${rangeText(range)}`);
    return [...onThese, ...(closed.length > 0 ? [`!${acl(closed)}`] : [])];
  });
  for (const [ports = "80 443", alike] of byPorts(destinations.filter(isNamed))) {
    const matches = [...onPorts(ports), acl(alike.map(nameRule))];
    for (const opening of [["!private"], ...openings]) allow(...matches, ...opening);
  }
  return lines;
}

/** A forward proxy with a port for each brain. It writes the lines that `recordOf` reads to the pipe `log`. */
export function squidConfig(brains: readonly BrainNetwork[], address: string, log: string): string {
  const sections = brains.flatMap(({ name, proxy }) =>
    proxy
      ? [
          "",
          `http_port ${address}:${proxy.port} name=${name}`,
          `acl brain-${name} myportname ${name}`,
          `note brain ${name} brain-${name}`,
          ...rulesOf(name, proxy.destinations),
        ]
      : [],
  );
  return `# ${BRAND} egress proxy. Written by horizon-iac.
visible_hostname horizon-aios
pid_filename none
cache_log /dev/null
cache deny all
cache_mem 0
memory_pools off
client_db off
pinger_enable off
digest_generation off
max_filedescriptors 8192
shutdown_lifetime 0 seconds
read_timeout 1 hour
via off
forwarded_for delete
httpd_suppress_version_string on
logformat horizon proxy %note{brain} - %.16rm %.255>rd %>rP %>Hs %Ss
access_log stdio:${log} logformat=horizon rotate=0
acl literal dstdom_regex -n ^[0-9.]+$ :
${privateRanges()
  .map((range) => `acl private dst ${rangeText(range)}`)
  .join("\n")}
http_access deny manager
${sections.join("\n")}

http_access deny all
`;
}
