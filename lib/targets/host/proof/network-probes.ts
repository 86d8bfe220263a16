import { apiLabel, label } from "../../../model/faults";
import { holdsPort, isAddressed } from "../../../model/destinations";
import { PROBE_PATH } from "../../../network/haproxy";
import { covers, rangeOf } from "../../../model/ranges";
import { PROBE_HOST } from "../../../network/records";
import type { DesiredHost } from "../desired/types";
import { NETWORK } from "../host-paths";
import { portsOf } from "../render/firewall";
import type { Actor } from "./expectations";

export interface NetworkProbe {
  readonly about: string;
  /** For a person. */
  readonly target: string;
  readonly protocol: "tcp" | "udp";
  readonly address: string;
  readonly port: number;
  readonly allowed: boolean;
  /** What to send, and what the answer must hold. */
  readonly exchange?: { readonly request: string; readonly answer: string };
}

/** A listener of the proof's own. */
export interface Decoy {
  readonly address: string;
  readonly port: number;
}

/** None leaves the host. The rules know no difference between loopback and any other undeclared address. */
export function networkProbes(
  { network, context }: DesiredHost,
  decoys: readonly Decoy[],
): (actor: Actor) => NetworkProbe[] {
  const { address } = NETWORK;
  const holders = [...network.brains.values()];
  return ({ name, kind }) => {
    const own = kind === "brain" ? network.brains.get(name) : undefined;
    const about = kind === "brain" ? label("Brain", name) : context.about;
    const listener = (about: string, target: string, port: number, request: string, answer: string): NetworkProbe => ({
      about,
      target,
      protocol: "tcp",
      address,
      port,
      allowed: true,
      exchange: { request: `${request}\r\nhost: ${PROBE_HOST}:443\r\nconnection: close\r\n\r\n`, answer },
    });
    // One rule guards all of the ports, so one peer stands for all.
    const peer = holders.find((one) => one !== own);
    const destinations = own?.proxy?.destinations.filter(isAddressed);
    return [
      ...(peer ? portsOf(peer) : []).map((port): NetworkProbe => ({
        about,
        target: `port ${port} of ${peer?.name}`,
        protocol: "tcp",
        address,
        port,
        allowed: false,
      })),
      ...(destinations ? decoys : []).flatMap((decoy) => {
        const range = rangeOf(`${decoy.address}/${decoy.address.includes(":") ? 128 : 32}`);
        if (destinations?.some((one) => covers(one.range, range) && holdsPort(one, decoy.port))) return [];
        return (["tcp", "udp"] as const).map((protocol): NetworkProbe => ({
          about,
          target: `${decoy.address} by ${protocol}`,
          protocol,
          ...decoy,
          allowed: false,
        }));
      }),
      ...(own?.proxy
        ? [
            listener(
              about,
              "its proxy, which must refuse an unknown name",
              own.proxy.port,
              `CONNECT ${PROBE_HOST}:443 HTTP/1.1`,
              "HTTP/1.1 403",
            ),
          ]
        : []),
      ...(own?.gateways ?? []).flatMap(({ name: grant, port, token }) => [
        listener(
          apiLabel(name, grant),
          "its gateway, as now declared",
          port,
          `GET ${PROBE_PATH} HTTP/1.1\r\nx-api-key: ${token}`,
          network.gatewayVersion,
        ),
        listener(
          apiLabel(name, grant),
          "its gateway, which must ask for the token",
          port,
          `GET ${PROBE_PATH} HTTP/1.1`,
          "HTTP/1.1 401",
        ),
      ]),
    ];
  };
}
