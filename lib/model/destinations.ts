import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { own } from "./collections";
import type { Flaw } from "./faults";
import { addressText, type Range, rangeOf } from "./ranges";

export type Ports = readonly [first: number, last: number];

/** Reached through the proxy. `*.` starts a wildcard. */
export interface Named {
  readonly name: string;
  /** @default 80 and 443 */
  readonly ports?: Ports;
}

/** Reached directly, by TCP and UDP. */
export interface Addressed {
  readonly cidr: string;
  readonly range: Range;
  /** @default all, and any protocol */
  readonly ports?: Ports;
}

export type Destination = Named | Addressed;

const PRESETS: Readonly<Record<string, readonly string[]>> = {
  anthropic: ["api.anthropic.com"],
  github: ["github.com", "*.github.com", "*.githubusercontent.com"],
  npm: ["*.npmjs.org"],
  openai: ["api.openai.com"],
  pypi: ["pypi.org", "*.pythonhosted.org"],
};

const FORMS = 'write "example.com", "*.example.com:8443", "10.0.0.0/8:5432" or "[fd00::1]:22"';
const NAME = /^(?=.{1,253}$)([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** In lower-case ASCII, with no final dot. */
export function hostNameOf(text: string): string | undefined {
  const name = /[\s%/\\?#@]/.test(text) ? "" : domainToASCII(text).replace(/\.$/, "");
  return NAME.test(name) ? name : undefined;
}

const portText = ([first, last]: Ports): string => (first === last ? `${first}` : `${first}-${last}`);

export function destinationText(one: Destination): string {
  const host = "name" in one ? one.name : one.cidr.replace(one.range.family === 4 ? /\/32$/ : /\/128$/, "");
  return one.ports ? `${bracketed(host)}:${portText(one.ports)}` : host;
}

export function portList({ ports }: Destination): string[] {
  return ports ? [portText(ports)] : [];
}

export function holdsPort({ ports }: Addressed, port: number): boolean {
  return !ports || (ports[0] <= port && port <= ports[1]);
}

function addressed(host: string, ports: Ports | undefined): Addressed[] | Flaw {
  const [address = "", length] = host.split("/");
  const family = isIP(address) as 4 | 6;
  const prefix = Number(length ?? (family === 4 ? 32 : 128));
  if (!/^[\da-f.:]+(\/\d{1,3})?$/.test(host) || prefix > (family === 4 ? 32 : 128))
    return { problem: "is not a range", fix: FORMS };
  const range = rangeOf(`${address}/${prefix}`);
  if (family === 6 && range.first >> 32n === 0xffffn)
    return { problem: "is an IPv4 address in IPv6's form", fix: "write it as IPv4" };
  const exact = { cidr: `${addressText(family, range.first)}/${prefix}`, range, ports };
  if (rangeOf(`${address}/${family === 4 ? 32 : 128}`).first === range.first) return [exact];
  return { problem: "has bits set below its prefix", fix: `write "${destinationText(exact)}", or the address alone` };
}

function urlFlaw(text: string): Flaw {
  const [, host] = /^(?:[\w+]+:\/\/)?(?:[^/]*@)?([^/?#]+)/.exec(text) ?? [];
  const meant = host === undefined || host === text ? undefined : parseEgress(host);
  const fix = meant && !("problem" in meant) && meant[0] ? `write "${destinationText(meant[0])}"` : FORMS;
  return { problem: "is a URL, and egress goes by host", fix };
}

/** One entry of `egress`. A preset and `localhost` stand for several. */
export function parseEgress(given: string): Destination[] | Flaw {
  const text = given.trim().toLowerCase();
  const preset = own(PRESETS, text);
  if (preset) return preset.map((name) => ({ name }));
  if (text.includes("://")) return urlFlaw(text);

  const isBareV6 = isIP(text.split("/")[0] ?? "") === 6;
  const [, inBrackets, plain, first, last = first] =
    /^(?:\[(.+)\]|([^:]+))(?::(\d{1,5})(?:-(\d{1,5}))?)?$/.exec(text) ?? [];
  const host = isBareV6 ? text : (inBrackets ?? plain ?? "");
  const ports = first === undefined ? undefined : ([Number(first), Number(last)] as const);
  if (ports && !(ports[0] >= 1 && ports[0] <= ports[1] && ports[1] <= 65535))
    return { problem: "has no such port", fix: "use 1 to 65535" };
  if (isIP(host.split("/")[0] ?? "")) return addressed(host, ports);
  if (/^\*\.?$/.test(host)) return { problem: "would allow everything", fix: "name the hosts, or leave egress out" };
  if (/[/@]/.test(text)) return urlFlaw(text);

  const isWild = host.startsWith("*.");
  const name = inBrackets === undefined ? hostNameOf(isWild ? host.slice(2) : host) : undefined;
  if (name === undefined) return { problem: "is not a host name, an address or a range", fix: FORMS };
  if (name === "localhost" && !isWild)
    return ["127.0.0.1", "::1"].flatMap((one) => addressed(one, ports) as Addressed[]);
  if (!isWild && !ports && !name.includes("."))
    return {
      problem: "is neither a preset nor a full host name",
      fix: `use ${Object.keys(PRESETS).join(", ")}, or give its domain or a port`,
    };
  return [{ name: isWild ? `*.${name}` : name, ports }];
}

/** The one spelling of a valid entry. */
export function normalEgress(given: string): string {
  const parsed = parseEgress(given);
  if ("problem" in parsed) return given;
  const text = given.trim().toLowerCase();
  return parsed.length === 1 && parsed[0] && !own(PRESETS, text) ? destinationText(parsed[0]) : text;
}

export const isNamed = (one: Destination): one is Named => "name" in one;
export const isAddressed = (one: Destination): one is Addressed => "range" in one;

/** As it stands before a port. */
export const bracketed = (host: string): string => (host.includes(":") ? `[${host}]` : host);
