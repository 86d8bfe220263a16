import { lookup } from "node:dns/promises";
import { request, type RequestOptions } from "node:http";
import { connect, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { apiLabel } from "../../model/faults";
import { PROBE_PATH } from "../../network/haproxy";
import { addressText, rangeOf } from "../../model/ranges";
import { PROBE_HOST } from "../../network/records";
import type { BrainSpec } from "../../targets/container/brain-spec";
import { CANARY_PORT, COMPANION_VARIABLE, PROXY_PORT } from "../../targets/container/companion";
import type { Check } from "./check";

/* No probe leaves the deployment: each goes to the companion, or to an address of the brain's own network. */

const ANSWER_TIMEOUT = 5_000;
/** A neighbour that can answer does so well within this. */
const SILENCE = 1_000;
const DISCARD_PORT = 9;

function statusOf(options: RequestOptions): Promise<string> {
  return new Promise((resolve) => {
    request({ ...options, agent: false, signal: AbortSignal.timeout(ANSWER_TIMEOUT) }, (response) => {
      resolve(`${response.resume().statusCode}`);
    })
      .on("error", () => resolve("no answer"))
      .end();
  });
}

export const askProxy = (host: string): Promise<string> =>
  statusOf({ host, port: PROXY_PORT, path: `http://${PROBE_HOST}/`, headers: { host: PROBE_HOST } });

export const askGateway = (host: string, port: number, token: string): Promise<string> =>
  statusOf({ host, port, path: PROBE_PATH, headers: { authorization: token } });

function knock(host: string, port: number): Promise<"open" | "refused" | "silent"> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: SILENCE });
    const end = (outcome: "open" | "refused" | "silent"): void => (socket.destroy(), resolve(outcome));
    // On a busy machine the timer can fire before an answer that is already there is read.
    socket.on("connect", () => end("open")).on("timeout", () => setImmediate(end, "silent"));
    socket.on("error", ({ code }: NodeJS.ErrnoException) => end(code === "ECONNREFUSED" ? "refused" : "silent"));
  });
}

const companionHost = (): string => process.env[COMPANION_VARIABLE] ?? "";

/** An ordinary network's first address is the daemon's machine, and the route to all else. */
async function closedNetworkChecks(): Promise<Check[]> {
  const own = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family }) => !internal && family === "IPv4");
  const checks = own.map(async ({ cidr, address }): Promise<Check> => {
    const first = addressText(4, rangeOf(cidr ?? `${address}/32`).first + 1n);
    // Where the daemon takes no address, a container may get the first.
    const isOutside = async (): Promise<boolean> =>
      first !== address &&
      (await knock(first, DISCARD_PORT)) !== "silent" &&
      first !== (await lookup(companionHost(), 4).catch(() => undefined))?.address;
    return { path: first, access: "connect", expected: "denied", seen: (await isOutside()) ? "allowed" : "denied" };
  });
  return Promise.all(checks);
}

/** What must hold before a brain starts. Its companion may be down. */
export async function confinementChecks({ companion, supervises }: BrainSpec): Promise<Check[]> {
  if (!companion) return [];
  if (supervises) return companion.limited ? closedNetworkChecks() : [];
  // The kubelet fills this in from the Services that it knows, and does so again when the container restarts.
  const seen = isIP(companionHost()) ? "an address" : "none";
  return [{ path: COMPANION_VARIABLE, access: "service", expected: "an address", seen, allowed: true }];
}

export async function companionChecks({ companion, supervises, brain }: BrainSpec): Promise<Check[]> {
  if (!companion) return [];
  const host = companionHost();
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
    seen: await seen,
    about,
    allowed: expected === "200",
  });
  const policy = async (): Promise<string> =>
    (await knock(host, CANARY_PORT)) === "open" ? "not enforced" : "enforced";
  const answers = await Promise.all([
    ...(companion.limited ? [check(PROXY_PORT, "unlisted host", "403", askProxy(host))] : []),
    ...companion.gateways.flatMap(({ name, port, token }) => [
      check(port, "gateway", "200", askGateway(host, port, token), apiLabel(brain.name, name)),
      check(port, "wrong token", "401", askGateway(host, port, "wrong"), apiLabel(brain.name, name)),
    ]),
  ]);
  // Silence means something only once the Service is known to answer.
  return supervises ? answers : [...answers, await check(CANARY_PORT, "NetworkPolicy", "enforced", policy())];
}
