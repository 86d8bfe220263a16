import { lookup } from "node:dns/promises";
import { request, type RequestOptions } from "node:http";
import { connect, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { setTimeout } from "node:timers/promises";
import { gatewayLabel } from "../../features/network/brain-network";
import { CANARY_PORT, PROXY_PORT } from "../../features/network/container-ports";
import { PROBE_PATH } from "../../features/network/haproxy";
import { addressText, parseCidr } from "../../features/network/ranges";
import { PROBE_HOST } from "../../features/network/records";
import type { Seen } from "../../targets/access/tally";
import type { BrainSpec } from "../../targets/container/brain-spec";
import { EGRESS_VARIABLE } from "../../targets/container/egress-container";
import { ownSuspension } from "./suspension";

/* No probe leaves the deployment: each goes to the egress container, or to an address of the brain's own network. */

const ANSWER_TIMEOUT = 5_000;
/** A host on the same network answers well within this time. */
const SILENCE = 1_000;
const DISCARD_PORT = 9;
/** A relay may be restarting, or short of CPU on a busy node. */
export const PROOF_TRIES = 3;
const RETRY_PAUSE = 1_000;

const isDown = (status: string): boolean => /^(no answer|5\d\d)$/.test(status);

/** Any real answer counts at once, a wrong one too. */
async function requestStatus(options: RequestOptions, tries: number): Promise<string> {
  const status = await new Promise<string>((resolve) => {
    request({ ...options, agent: false, signal: AbortSignal.timeout(ANSWER_TIMEOUT) }, (response) => {
      resolve(`${response.resume().statusCode}`);
    })
      .on("error", () => resolve("no answer"))
      .end();
  });
  if (!isDown(status) || tries === 1) return status;
  await setTimeout(RETRY_PAUSE);
  return requestStatus(options, tries - 1);
}

export const askProxy = (host: string, tries: number = PROOF_TRIES): Promise<string> =>
  requestStatus({ host, port: PROXY_PORT, path: `http://${PROBE_HOST}/`, headers: { host: PROBE_HOST } }, tries);

export const askGateway = (host: string, port: number, token: string, tries: number = PROOF_TRIES): Promise<string> =>
  requestStatus({ host, port, path: PROBE_PATH, headers: { authorization: token } }, tries);

function tryConnect(host: string, port: number): Promise<"open" | "refused" | "silent"> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: SILENCE });
    const end = (outcome: "open" | "refused" | "silent"): void => (socket.destroy(), resolve(outcome));
    // On a busy machine the timer can fire before an answer that is already there is read.
    socket.on("connect", () => end("open")).on("timeout", () => setImmediate(end, "silent"));
    socket.on("error", ({ code }: NodeJS.ErrnoException) => end(code === "ECONNREFUSED" ? "refused" : "silent"));
  });
}

const egressContainerHost = (): string => process.env[EGRESS_VARIABLE] ?? "";

/** An ordinary network's first address is the daemon's machine, and the route to all else. */
async function closedNetworkChecks(): Promise<Check[]> {
  const own = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family }) => !internal && family === "IPv4");
  const checks = own.map(async ({ cidr, address }): Promise<Check> => {
    const first = addressText(4, parseCidr(cidr ?? `${address}/32`).first + 1n);
    // Where the daemon takes no address, a container may get the first.
    const isOutside = async (): Promise<boolean> =>
      first !== address &&
      (await tryConnect(first, DISCARD_PORT)) !== "silent" &&
      first !== (await lookup(egressContainerHost(), 4).catch(() => undefined))?.address;
    return { path: first, access: "connect", expected: "denied", seen: (await isOutside()) ? "allowed" : "denied" };
  });
  return Promise.all(checks);
}

/** What must hold before a brain starts. Its egress container may be down. */
export async function confinementChecks({ companion, supervises }: BrainSpec): Promise<Check[]> {
  if (!companion) return [];
  if (supervises) return companion.limited ? closedNetworkChecks() : [];
  // The kubelet fills this in from the Services that it knows, and does so again when the container restarts.
  const seen = isIP(egressContainerHost()) ? "an address" : "none";
  return [{ path: EGRESS_VARIABLE, access: "service", expected: "an address", seen, allowed: true }];
}

/** An egress container that is down or overloaded lets nothing through, so it is not a violation. */
function unlessDown(seen: string): Check["seen"] {
  return isDown(seen) ? { why: `its egress container gave ${seen}; see that one's log` } : seen;
}

export async function egressContainerChecks({ companion, supervises, brain }: BrainSpec): Promise<Check[]> {
  if (!companion) return [];
  const host = egressContainerHost();
  if (ownSuspension()) {
    const ports = [...(companion.limited ? [PROXY_PORT] : []), ...companion.gateways.map(({ port }) => port)];
    const closed = ports.map(async (port): Promise<Check> => {
      const seen = (await tryConnect(host, port)) === "open" ? "allowed" : "denied";
      return { path: `${host}:${port}`, access: "connect while suspended", expected: "denied", seen };
    });
    return Promise.all(closed);
  }
  const check = async (
    port: number,
    access: string,
    expected: string,
    seen: Promise<string>,
    about?: string,
  ): Promise<Check> => ({
    path: `${host}:${port}`,
    access,
    expected,
    seen: unlessDown(await seen),
    about,
    allowed: expected === "200",
  });
  const policy = async (): Promise<string> =>
    (await tryConnect(host, CANARY_PORT)) === "open" ? "not enforced" : "enforced";
  const answers = await Promise.all([
    ...(companion.limited ? [check(PROXY_PORT, "unlisted host", "403", askProxy(host))] : []),
    ...companion.gateways.flatMap(({ name, port, token }) => [
      check(port, "gateway", "200", askGateway(host, port, token), gatewayLabel(brain.name, name)),
      check(port, "wrong token", "401", askGateway(host, port, "wrong"), gatewayLabel(brain.name, name)),
    ]),
  ]);
  // Silence means something only once the Service is known to answer.
  return supervises ? answers : [...answers, await check(CANARY_PORT, "NetworkPolicy", "enforced", policy())];
}

export interface Check {
  readonly path: string;
  readonly access: string;
  readonly expected: string;
  readonly seen: Seen;
  readonly about?: string;
  readonly allowed?: boolean;
}
