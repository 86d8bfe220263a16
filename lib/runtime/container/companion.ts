import { lookup } from "node:dns/promises";
import { constants, existsSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { type Fault, refuseAny } from "../../model/faults";
import { type BrainNetwork, networkOf } from "../../network/brain-network";
import { destinationText } from "../../model/destinations";
import { AUTHORITY_BUNDLES, haproxyConfig } from "../../network/haproxy";
import { recordOf } from "../../network/records";
import { squidConfig } from "../../network/squid";
import {
  CANARY_PORT,
  type CompanionSpec,
  linkOf,
  listenersOf,
  networkParams,
  relaysOf,
} from "../../targets/container/companion";
import { IMAGE } from "../../targets/container/image-paths";
import { EXIT, type Report, reportOf } from "../../targets/host/report";
import { unlessMissing } from "../system/descriptors";
import { run } from "../system/programs";
import { askGateway, askProxy } from "./network-proof";
import { logRecord } from "./records";
import { type Command, stopContainer } from "./site";
import { Supervisor } from "./supervisor";
import { readParams, readSecrets } from "./values";

/** In memory, as the gateway's configuration holds the keys. */
const FILES = { squid: "/tmp/squid.conf", pipe: "/tmp/squid.log", haproxy: "/tmp/haproxy.cfg" };
const caFileOf = (_: string, grant: string): string => `/tmp/${grant}.pem`;
const KEY_PAUSE = 1_000;

function readNetwork({ brain, secretFiles }: CompanionSpec): BrainNetwork {
  const faults: Fault[] = [];
  const values = { params: readParams(networkParams(brain)), secrets: readSecrets(secretFiles) };
  const network = networkOf(brain, values, listenersOf(brain), faults);
  refuseAny(faults);
  return network;
}

/** Each logs the line of a proxy, when its connection ends. */
function relaySections({ brain }: CompanionSpec, { proxy }: BrainNetwork, address: string): string[] {
  return [...relaysOf(brain, proxy?.destinations ?? [])].map(
    ([port, to]) => `
listen relay-${port}
  mode tcp
  bind ${address}:${port}
  no option dontlognull
  no option idle-close-on-response
  log-format "proxy ${brain.name} - TCP ${to.cidr.split("/")[0]} ${port} 200 TCP_TUNNEL"
  server declared ${destinationText(to)}
`,
  );
}

/** Empty where HAProxy has nothing to do. */
function gatewayConfig(spec: CompanionSpec, network: BrainNetwork, address: string): string {
  // A pod reaches declared addresses itself.
  const relays = spec.alias === undefined ? [] : relaySections(spec, network, address);
  if (network.gateways.length + relays.length === 0) return "";
  const authorities = AUTHORITY_BUNDLES.find((file) => existsSync(file)) ?? "";
  if (!authorities && network.gateways.some(({ ca }) => ca === undefined))
    stopContainer("image", "it has no certificate authorities", "add ca-certificates to the base image");
  const hosts = unlessMissing(() => readFileSync("/etc/hosts", "utf8")) ?? "";
  return haproxyConfig([network], { address, authorities, caFileOf, hosts, version: spec.digest }) + relays.join("");
}

function logLines({ root }: CompanionSpec, input: Readable): void {
  createInterface({ input }).on("line", (line) => {
    const record = recordOf(line);
    if (record) logRecord(root, record);
  });
}

function startProxy(spec: CompanionSpec, network: BrainNetwork, address: string, supervisor: Supervisor): void {
  rmSync(FILES.pipe, { force: true });
  run(["mkfifo", FILES.pipe]);
  // Open for writing too, so that it neither waits for Squid nor ends with it.
  logLines(spec, new Socket({ fd: openSync(FILES.pipe, constants.O_RDWR | constants.O_NONBLOCK), writable: false }));
  writeFileSync(FILES.squid, squidConfig([network], address, FILES.pipe));
  supervisor.need(["squid", "-N", "-d0", "-f", FILES.squid]);
}

/** The platform replaces a key's file. HAProxy then lets the requests under way end on the old one. */
function startGateway(spec: CompanionSpec, first: string, address: string, supervisor: Supervisor): void {
  writeFileSync(FILES.haproxy, first);
  const gateway = supervisor.need(["haproxy", "-W", "-db", "-f", FILES.haproxy]);
  if (gateway?.stdout) logLines(spec, gateway.stdout);
  let [current, complaint] = [first, ""];
  setInterval(() => {
    try {
      const next = gatewayConfig(spec, readNetwork(spec), address);
      complaint = "";
      if (next === current) return;
      writeFileSync(FILES.haproxy, (current = next));
      gateway?.kill("SIGUSR2");
    } catch (error) {
      const { message } = error as Error;
      if (message !== complaint) console.error(`Note: ${(complaint = message)} The former key stays in use.`);
    }
  }, KEY_PAUSE);
}

const addressOf = async ({ alias }: CompanionSpec): Promise<string> =>
  alias === undefined ? "0.0.0.0" : (await lookup(alias, 4)).address;

async function answers(spec: CompanionSpec): Promise<boolean> {
  const [address, link] = [await addressOf(spec), linkOf(spec.brain)];
  const [proxy, ...gateways] = await Promise.all([
    link?.limited ? askProxy(address) : "403",
    ...(link?.gateways ?? []).map(({ port, token }) => askGateway(address, port, token)),
  ]);
  return proxy === "403" && gateways.every((status) => status === "200");
}

async function serve(spec: CompanionSpec): Promise<number> {
  rmSync(IMAGE.brainReady, { force: true });
  process.umask(0o077);
  const [network, address] = [readNetwork(spec), await addressOf(spec)];
  const config = gatewayConfig(spec, network, address);
  for (const { name, ca } of network.gateways) if (ca !== undefined) writeFileSync(caFileOf(network.name, name), ca);
  const supervisor = new Supervisor();
  if (network.proxy) startProxy(spec, network, address, supervisor);
  if (config) startGateway(spec, config, address, supervisor);
  if (spec.alias === undefined) createServer((socket) => socket.destroy()).listen(CANARY_PORT, address);
  while (!(await answers(spec))) await setTimeout(100);
  writeFileSync(IMAGE.brainReady, "");
  return EXIT.clean;
}

/** The container that runs one brain's proxy and gateway. The brain's own proof tries them from its side. */
export function companionCommands(spec: CompanionSpec): Record<string, Command> {
  const verify = async (): Promise<Report> =>
    (await answers(spec))
      ? reportOf("verify", {})
      : stopContainer("egress", `the proxies of ${spec.brain.name} do not answer`, "see their container's log");
  return { serve: () => serve(spec), verify };
}
