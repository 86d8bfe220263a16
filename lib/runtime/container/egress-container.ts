import { lookup } from "node:dns/promises";
import { constants, existsSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type Fault, refuseAny } from "../../core/faults";
import { EXIT, type Report, makeReport } from "../../core/report";
import { printable } from "../../core/text";
import type { Check } from "../../features/health/metrics";
import { healthLines, spendLines } from "../../features/health/status";
import { usesRelay } from "../../features/network/relay";
import { type BrainNetwork, resolveBrainNetwork } from "../../features/network/brain-network";
import { CANARY_PORT, listenersOf, tcpRelays } from "../../features/network/container-ports";
import { destinationText } from "../../features/network/destinations";
import { AUTHORITY_BUNDLES, haproxyConfig } from "../../features/network/haproxy";
import { parseNetworkLogLine } from "../../features/network/records";
import { squidConfig } from "../../features/network/squid";
import { type EgressContainerSpec, egressLink, networkParams } from "../../targets/container/egress-container";
import { IMAGE } from "../../targets/container/image-paths";
import { audit } from "../audit/query";
import { currentSpend } from "../budgets/budgets";
import type { Call } from "../commands/call";
import { checkSamples, printMetrics, spendSamples } from "../commands/metrics";
import type { Runtime } from "../commands/runtime";
import { unlessMissing } from "../linux/descriptors";
import { run } from "../linux/programs";
import { refuseContainer } from "./container";
import { EGRESS_LOGS, startRecords } from "./egress-records";
import { configureRelay, egressBudgets, RELAY_PATHS, startRelay } from "./egress-relay";
import { askGateway, askProxy, PROOF_TRIES } from "./network-proof";
import { Supervisor } from "./supervisor";
import { ownSuspension, whenResumed } from "./suspension";
import { readParams, readSecrets } from "./values";

/** In memory, as the gateway's configuration holds the keys. */
const FILES = { squid: "/tmp/squid.conf", pipe: "/tmp/squid.log", haproxy: "/tmp/haproxy.cfg" };
const caFileOf = (_: string, grant: string): string => `/tmp/${grant}.pem`;
const KEY_PAUSE = 1_000;

function readNetwork({ brain, secretFiles, alias }: EgressContainerSpec): BrainNetwork {
  const faults: Fault[] = [];
  const values = { params: readParams(networkParams(brain)), secrets: readSecrets(secretFiles) };
  const network = resolveBrainNetwork(brain, values, listenersOf(brain), faults, alias === undefined);
  refuseAny(faults);
  return network;
}

/** Each relay logs in the proxy's format when a connection opens. */
function relaySections({ brain }: EgressContainerSpec, { proxy }: BrainNetwork, address: string): string[] {
  return [...tcpRelays(brain, proxy?.destinations ?? [])].map(
    ([port, to]) => `
listen relay-${port}
  mode tcp
  bind ${address}:${port}
  no option abortonclose
  no option dontlognull
  no option idle-close-on-response
  log-format "proxy ${brain.name} - TCP ${to.cidr.split("/")[0]} ${port} 200 TCP_TUNNEL"
  server declared ${destinationText(to)}
`,
  );
}

/** Empty where HAProxy has nothing to do. */
function gatewayConfig(spec: EgressContainerSpec, network: BrainNetwork, address: string): string {
  // A pod reaches declared addresses itself.
  const relays = spec.alias === undefined ? [] : relaySections(spec, network, address);
  if (network.gateways.length + relays.length === 0) return "";
  const authorities = AUTHORITY_BUNDLES.find((file) => existsSync(file)) ?? "";
  if (!authorities && network.gateways.some(({ ca }) => ca === undefined))
    refuseContainer("not-found", "image", "it has no certificate authorities", "add ca-certificates to the base image");
  const read = (path: string): string => unlessMissing(() => readFileSync(path, "utf8")) ?? "";
  const clusterDomain = /^search\b.*\ssvc\.([\w.-]+)/m.exec(read("/etc/resolv.conf"))?.[1];
  const options = { address, authorities, caFileOf, hosts: read("/etc/hosts"), clusterDomain };
  return haproxyConfig([network], { ...options, version: spec.digest, relay: RELAY_PATHS }) + relays.join("");
}

type LogLines = (input: Readable) => void;

function lineLogger(spec: EgressContainerSpec): LogLines {
  const add = startRecords(spec, egressBudgets(spec));
  return (input) =>
    void createInterface({ input }).on("line", (line) => {
      const record = parseNetworkLogLine(line);
      if (record) add(record);
    });
}

function startProxy(network: BrainNetwork, address: string, supervisor: Supervisor, logLines: LogLines): void {
  rmSync(FILES.pipe, { force: true });
  run(["mkfifo", FILES.pipe]);
  // Open for writing too, so that it neither waits for Squid nor ends with it.
  logLines(new Socket({ fd: openSync(FILES.pipe, constants.O_RDWR | constants.O_NONBLOCK), writable: false }));
  writeFileSync(FILES.squid, squidConfig([network], address, FILES.pipe));
  supervisor.need(["squid", "-N", "-d0", "-f", FILES.squid]);
}

/** The platform replaces a key's file. HAProxy then lets the requests under way end on the old one. */
function startGateway(
  spec: EgressContainerSpec,
  first: BrainNetwork,
  address: string,
  supervisor: Supervisor,
  logLines: LogLines,
): void {
  const configure = (network: BrainNetwork): void => {
    writeFileSync(FILES.haproxy, gatewayConfig(spec, network, address));
    if (usesRelay(spec.brain)) configureRelay(spec, network);
  };
  configure(first);
  if (usesRelay(spec.brain)) startRelay(spec, supervisor, logLines);
  const gateway = supervisor.need(["haproxy", "-W", "-db", "-f", FILES.haproxy]);
  if (gateway?.stdout) logLines(gateway.stdout);
  let [current, complaint] = [first, ""];
  setInterval(() => {
    try {
      const next = readNetwork(spec);
      complaint = "";
      if (isDeepStrictEqual(next, current)) return;
      configure((current = next));
      gateway?.kill("SIGUSR2");
    } catch (error) {
      const { message } = error as Error;
      if (message !== complaint) console.error(`Note: ${(complaint = message)} The former key stays in use.`);
    }
  }, KEY_PAUSE);
}

const listenAddress = async ({ alias }: EgressContainerSpec): Promise<string> =>
  alias === undefined ? "0.0.0.0" : (await lookup(alias, 4)).address;

async function answers(spec: EgressContainerSpec, tries: number = 1): Promise<boolean> {
  const [address, link] = [await listenAddress(spec), egressLink(spec.brain)];
  const [proxy, ...gateways] = await Promise.all([
    link?.limited ? askProxy(address, tries) : "403",
    ...(link?.gateways ?? []).map(({ port, token }) => askGateway(address, port, token, tries)),
  ]);
  return proxy === "403" && gateways.every((status) => status === "200");
}

async function serve(spec: EgressContainerSpec): Promise<number> {
  process.umask(0o077);
  const markReady = (): void => writeFileSync(IMAGE.brainReady, "");
  await whenResumed(markReady);
  const [network, address] = [readNetwork(spec), await listenAddress(spec)];
  const config = gatewayConfig(spec, network, address);
  for (const { name, ca } of network.gateways) if (ca !== undefined) writeFileSync(caFileOf(network.name, name), ca);
  const [supervisor, logLines] = [new Supervisor(), lineLogger(spec)];
  if (network.proxy) startProxy(network, address, supervisor, logLines);
  if (config) startGateway(spec, network, address, supervisor, logLines);
  if (spec.alias === undefined) createServer((socket) => socket.destroy()).listen(CANARY_PORT, address);
  while (!(await answers(spec))) await setTimeout(100);
  markReady();
  return EXIT.clean;
}

/** The container that runs one brain's proxy and gateway. The brain's own proof tries them from its side. */
export function egressRuntime(spec: EgressContainerSpec): Runtime {
  const budgets = egressBudgets(spec);
  const verify = async (): Promise<Report> => {
    if (ownSuspension() || (await answers(spec, PROOF_TRIES)))
      return makeReport("verify", { spend: currentSpend(budgets) });
    return refuseContainer(
      "connection",
      "egress",
      `the proxies of ${spec.brain.name} do not answer`,
      "see their container's log",
    );
  };
  const health = async (): Promise<Check[]> => {
    const ok = ownSuspension() !== undefined || (await answers(spec));
    return [{ name: "proxies", ok, detail: `those of ${spec.brain.name} ${ok ? "answer" : "do not answer"}` }];
  };
  const status = async ({ options }: Call): Promise<number> => {
    const [spend, wrong] = [currentSpend(budgets), (await health()).filter(({ ok }) => !ok)];
    const lines = [...spendLines(spend), ...healthLines(wrong)];
    if (lines.length > 0)
      process.stdout.write(options.json ? `${JSON.stringify({ spend, health: wrong })}\n` : printable(lines));
    return wrong.length > 0 ? EXIT.pending : EXIT.clean;
  };
  const metrics = async (call: Call): Promise<number> =>
    printMetrics(call, [...checkSamples(await health()), ...spendSamples(currentSpend(budgets))]);
  return {
    budgets,
    commands: {
      serve: { perform: () => serve(spec) },
      verify: { perform: verify },
      status: { perform: status },
      audit: { perform: ({ options }) => audit([EGRESS_LOGS], options) },
      metrics: { perform: metrics },
    },
  };
}
