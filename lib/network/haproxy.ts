import { isIP } from "node:net";
import { unique } from "../model/collections";
import { bracketed } from "../model/destinations";
import { BRAND } from "../posture/layout";
import type { BrainNetwork, Gateway } from "./brain-network";

/** The gateway answers this itself, with the version of its configuration. */
export const PROBE_PATH = "/.horizon_aios_probe";

export interface GatewaySite {
  readonly address: string;
  /** The system's bundle of certificate authorities. */
  readonly authorities: string;
  /** The file that holds a grant's own `ca`. */
  readonly caFileOf: (brain: string, grant: string) => string;
  /** The text of /etc/hosts, which HAProxy's own resolver does not read. */
  readonly hosts: string;
  readonly version: string;
}

/** Debian's, then Red Hat's. */
export const AUTHORITY_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
];

/** A server may decode or normalise these into a path outside the prefix. */
const CLIMBING = String.raw`(/|%2f|%5c)(\.|%2e){1,2}($|/|%2f|%5c|%00|;|%3b)|\\|%25(2e|2f|5c|25)`;
/** Each could make the upstream act on another method, path or account than the one that we judged. */
const DROPPED = [
  "authorization",
  "x-api-key",
  "proxy-authorization",
  "cookie",
  "forwarded",
  "x-forwarded-host",
  "x-http-method",
  "x-http-method-override",
  "x-method-override",
  "x-original-url",
  "x-rewrite-url",
];

function serverOf(brain: string, { name, upstream: { tls, host, port }, ca }: Gateway, site: GatewaySite): string {
  const isListed = site.hosts.replace(/#.*/g, "").toLowerCase().split(/\s+/).includes(host);
  const authorities = ca === undefined ? site.authorities : site.caFileOf(brain, name);
  return [
    `server upstream ${host === "localhost" ? "127.0.0.1" : bracketed(host)}:${port} init-addr libc,none`,
    ...(isIP(host) || isListed || host === "localhost" ? [] : ["resolvers system resolve-prefer ipv4"]),
    ...(tls ? [`ssl verify required ca-file ${authorities} verifyhost ${host}`] : []),
    ...(tls && !isIP(host) ? [`sni str(${host})`] : []),
  ].join(" ");
}

function sectionOf(brain: string, gateway: Gateway, site: GatewaySite): string {
  const { name, upstream, header, token, methods, paths, requestsPerMinute: limit } = gateway;
  const refuse = (status: number, why: string, condition: string): string =>
    `http-request deny deny_status ${status} content-type application/json string '{"error":{"type":"permission_error","message":"${BRAND}: ${why}"}}' ${condition}`;
  const carriers = unique([header, "authorization", "x-api-key"]).map((one) => `{ req.fhdr(${one}) -m end ${token} }`);
  const prefixes = paths.map((path) => path.replace(/\/$/, ""));
  // In base64, no key can end a line or start a directive.
  const value = Buffer.from(gateway.valuePrefix + gateway.key).toString("base64");
  const lines = [
    `bind ${site.address}:${gateway.port}`,
    `log-format "gateway ${brain} ${name} %HM ${upstream.host} ${upstream.port} %ST %[var(txn.verdict)] %HPO"`,
    `http-request set-log-level silent if { path ${PROBE_PATH} }`,
    refuse(401, "this is not the token of this grant", `unless ${carriers.join(" || ")}`),
    `http-request return status 200 content-type text/plain string ${site.version} if { path ${PROBE_PATH} }`,
    refuse(403, "the grant does not cover this method", `unless { method ${methods.join(" ")} }`),
    refuse(403, "the grant does not cover this method", "if { urlp(_method) -m found }"),
    refuse(403, "the grant does not cover this path", `if { path -i -m reg '${CLIMBING}' }`),
    ...prefixes.flatMap((prefix) => [
      `acl granted path_beg ${prefix}/`,
      ...(prefix ? [`acl granted path ${prefix}`] : []),
    ]),
    refuse(403, "the grant does not cover this path", "unless granted"),
    ...(limit === undefined
      ? []
      : [
          "stick-table type integer size 1 expire 2m store gpc0,gpc0_rate(1m)",
          "http-request track-sc0 int(1)",
          refuse(429, "the rate limit of this grant is reached", `hdr retry-after 10 if { sc0_gpc0_rate ge ${limit} }`),
          "http-request sc-inc-gpc0(0)",
        ]),
    "http-request set-var(txn.verdict) str(allowed)",
    ...DROPPED.map((one) => `http-request del-header ${one}`),
    `http-request set-uri ${upstream.path}%[pathq]`,
    `http-request set-header host ${upstream.authority}`,
    `http-request set-header ${header} %[str(${value}),b64dec]`,
    serverOf(brain, gateway, site),
  ];
  return `listen ${brain}.${name}\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

/** A reverse proxy with a port for each grant. It holds the keys, and prints the lines that `recordOf` reads. */
export function haproxyConfig(brains: readonly BrainNetwork[], site: GatewaySite): string {
  return `# ${BRAND} API gateway. Written by horizon-iac.
global
  log stdout len 1024 format raw daemon info
  nbthread 1
  maxconn 4000
  hard-stop-after 1h

resolvers system
  parse-resolv-conf
  accepted_payload_size 8192

defaults
  mode http
  log global
  maxconn 256
  option dontlognull
  option http-no-delay
  option idle-close-on-response
  timeout connect 10s
  timeout http-request 30s
  timeout http-keep-alive 30s
  timeout client 1h
  timeout server 1h

${brains.flatMap(({ name, gateways }) => gateways.map((gateway) => sectionOf(name, gateway, site))).join("\n")}`;
}
