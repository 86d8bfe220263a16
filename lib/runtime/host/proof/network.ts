import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, isIPv6, type Server } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { rangeOf } from "../../../features/network/ranges";
import type { Seen, Tally } from "../../../targets/access/tally";
import type { DesiredHost } from "../../../targets/host/desired/types";
import type { Actor } from "../../../targets/host/proof/actors";
import { type Decoy, type NetworkProbe, networkProbes } from "../../../targets/host/proof/network-probes";
import { NETWORK, PORTS } from "../../../targets/paths";
import { codeOf } from "../../linux/descriptors";
import { type Result, runProber } from "./prober";

/** A gateway that was told to reload takes a moment. */
const SETTLING_MS = 3000;
/** One try at a stalled service outlasts that time. */
const FEWEST_TRIES = 3;
const REFUSALS = ["ECONNREFUSED", "EPERM", "EACCES", "ENETUNREACH", "EHOSTUNREACH"];

/** Undefined where the host has no such address. */
async function listenAt(address: string): Promise<(Decoy & { server: Server }) | undefined> {
  for (let tries = 20; ; tries--) {
    const port = randomInt(...PORTS.probe);
    const server = createServer((socket) => socket.destroy()).listen(port, address);
    try {
      await once(server, "listening");
      return { address, port, server };
    } catch (error) {
      if (codeOf(error) !== "EADDRINUSE" || tries === 0) return undefined;
    }
  }
}

function encodeProbe({ protocol, address, port, exchange }: NetworkProbe): string {
  const digits = isIPv6(address) ? 32 : 8;
  const { first } = rangeOf(address);
  return `n${protocol} ${first.toString(16).padStart(digits, "0")} ${port} ${exchange?.request ?? ""}`;
}

/** A service that is down or overloaded lets nothing through, so it is not a violation. */
function interpret({ exchange }: NetworkProbe, { failure, answer = "" }: Result): Seen {
  if (!exchange) return failure === undefined ? "allowed" : REFUSALS.includes(failure) ? "denied" : { why: failure };
  if (answer.includes(exchange.answer)) return "allowed";
  if (/^HTTP\/\S+ [1-4]/.test(answer)) return "another answer";
  const cause = failure ?? (answer.split("\r")[0] || "it closed the connection");
  return { why: `it does not answer (${cause}); apply starts it again` };
}

export async function proveNetwork(desired: DesiredHost, actors: readonly Actor[], tally: Tally): Promise<void> {
  if (desired.network.firewall === undefined) return;
  const listening = await Promise.all([NETWORK.address, "::1"].map(listenAt));
  if (!listening[0])
    tally.couldNotTry("-", "direct connections", `no port of ${PORTS.probe.join(" to ")} is free for the proof`);
  const decoys = listening.flatMap((decoy) => decoy ?? []);
  const [probesFor, deadline] = [networkProbes(desired, decoys), Date.now() + SETTLING_MS];

  let pending = actors.flatMap((actor) => probesFor(actor).map((probe) => ({ actor, probe })));
  for (let tries = 1; pending.length > 0; tries++) {
    const results = runProber(pending.map(({ actor, probe }) => ({ actor, records: [encodeProbe(probe)] }))).flat();
    const isLast = tries >= FEWEST_TRIES && Date.now() > deadline;
    pending = pending.filter(({ actor, probe }, index) => {
      const seen = interpret(probe, results[index] ?? {});
      if (probe.allowed && seen !== "allowed" && !isLast) return true;
      tally.count(
        actor.name,
        { path: probe.target, access: "connect", allowed: probe.allowed },
        seen,
        () => probe.about,
      );
      return false;
    });
    if (pending.length > 0) await pause(20);
  }
  for (const { server } of decoys) server.close();
}
