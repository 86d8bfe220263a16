import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, isIPv6, type Server } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import type { DesiredHost } from "../../targets/host/desired/types";
import { NETWORK, PORTS } from "../../targets/host/host-paths";
import type { Actor } from "../../targets/host/proof/expectations";
import { type Decoy, type NetworkProbe, networkProbes } from "../../targets/host/proof/network-probes";
import type { Finding } from "../../targets/host/report";
import { codeOf } from "../system/descriptors";
import { become } from "./probe";

const ANSWER_MS = 2000;
/** A gateway that was told to reload takes a moment. */
const SETTLING_MS = 3000;

export interface Tried {
  readonly allowed: boolean;
  readonly finding?: Finding;
}

/** Undefined where the host has no such address. */
async function listenAt(address: string): Promise<(Decoy & { server: Server }) | undefined> {
  for (let tries = 20; ; tries--) {
    const port = randomInt(...PORTS.probe);
    const server = createServer((socket) => socket.destroy()).listen(port, address);
    try {
      await once(server, "listening");
      return { address, port, server };
    } catch (error) {
      if (isIPv6(address) && codeOf(error) !== "EADDRINUSE") return undefined;
      if (tries === 0) throw error;
    }
  }
}

function send({ address, port }: NetworkProbe): Promise<string> {
  const socket = createSocket(isIPv6(address) ? "udp6" : "udp4");
  return new Promise<string>((done) => {
    socket.on("error", () => done("denied")).send("-", port, address, (error) => done(error ? "denied" : "allowed"));
  }).finally(() => socket.close());
}

function call({ address, port, exchange }: NetworkProbe): Promise<string> {
  const socket = connect(port, address).setTimeout(ANSWER_MS);
  return new Promise<string>((done) => {
    let [answer, failure] = ["", "denied"];
    socket.on("connect", () => {
      failure = "another answer";
      if (exchange) socket.write(exchange.request);
      else done("allowed");
    });
    socket.on("data", (data) => exchange && (answer += data.toString()).includes(exchange.answer) && done("allowed"));
    for (const event of ["error", "close", "timeout"]) socket.on(event, () => done(failure));
  }).finally(() => socket.destroy());
}

/** By account, what it tried. A socket belongs to whoever made it, so the accounts take turns. */
export async function proveNetwork(desired: DesiredHost, actors: readonly Actor[]): Promise<Map<Actor, Tried[]>> {
  const results = new Map<Actor, Tried[]>();
  if (desired.network.firewall === undefined) return results;
  const decoys = (await Promise.all([NETWORK.address, "::1"].map(listenAt))).flatMap((decoy) => decoy ?? []);
  const [probesFor, deadline] = [networkProbes(desired, decoys), Date.now() + SETTLING_MS];

  async function attempt(actor: Actor, probe: NetworkProbe): Promise<Tried> {
    const { allowed, target: path, about: declaration } = probe;
    const [seen, expected] = [await (probe.protocol === "udp" ? send : call)(probe), allowed ? "allowed" : "denied"];
    if (seen === expected) return { allowed };
    if (allowed && Date.now() < deadline) return pause(20).then(() => attempt(actor, probe));
    return { allowed, finding: { who: actor.name, path, access: "connect", expected, seen, declaration } };
  }
  try {
    for (const actor of actors) {
      become(actor);
      results.set(actor, await Promise.all(probesFor(actor).map((probe) => attempt(actor, probe))));
    }
  } finally {
    become();
    for (const { server } of decoys) server.close();
  }
  return results;
}
