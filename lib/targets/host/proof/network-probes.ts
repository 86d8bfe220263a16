import { label } from "../../../core/faults";
import { gatewayLabel } from "../../../features/network/brain-network";
import { includesPort, isAddressed } from "../../../features/network/destinations";
import { PROBE_PATH } from "../../../features/network/haproxy";
import { covers, rangeOf } from "../../../features/network/ranges";
import { PROBE_HOST } from "../../../features/network/records";
import { NETWORK } from "../../paths";
import type { DesiredHost } from "../desired/types";
import { listeningPorts } from "../render/firewall";
import type { Actor } from "./actors";

export interface NetworkProbe {
  readonly about: string;
  /** For a person. */
  readonly target: string;
  readonly protocol: "tcp" | "udp";
  readonly address: string;
  /** With 0, the account listens on a free port itself. */
  readonly port: number;
  readonly allowed: boolean;
  /** What to send, and what the answer must hold. */
  readonly exchange?: { readonly request: string; readonly answer: string };
}

/** A listener that the proof starts, which a brain with limited egress must not reach. */
export interface Decoy {
  readonly address: string;
  readonly port: number;
}

/** No probe leaves the host. That is enough, since the rules treat loopback like any other undeclared address. */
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
    // One rule guards all of the ports, so probing one other brain is enough.
    const peer = holders.find((one) => one !== own);
    const destinations = own?.proxy?.destinations.filter(isAddressed);
    const forbidden = (target: string, protocol: "tcp" | "udp", at: Decoy): NetworkProbe => ({
      about,
      target,
      protocol,
      ...at,
      allowed: false,
    });

    const probes = (peer ? listeningPorts(peer) : []).map((port) =>
      forbidden(`port ${port} of ${peer?.name}`, "tcp", { address, port }),
    );
    for (const decoy of destinations ? decoys : []) {
      const range = rangeOf(decoy.address);
      if (destinations?.some((one) => covers(one.range, range) && includesPort(one, decoy.port))) continue;
      for (const protocol of ["tcp", "udp"] as const)
        probes.push(forbidden(`${decoy.address} by ${protocol}`, protocol, decoy));
    }
    if (own?.proxy) {
      probes.push({ about, target: "a listener of its own", protocol: "tcp", address, port: 0, allowed: true });
      const target = "its proxy, which must refuse an unknown name";
      probes.push(listener(about, target, own.proxy.port, `CONNECT ${PROBE_HOST}:443 HTTP/1.1`, "HTTP/1.1 403"));
    }
    for (const { name: grant, port, token } of own?.gateways ?? []) {
      const [api, get] = [gatewayLabel(name, grant), `GET ${PROBE_PATH} HTTP/1.1`];
      probes.push(
        listener(api, "its gateway, as now declared", port, `${get}\r\nx-api-key: ${token}`, network.gatewayVersion),
        listener(api, "its gateway, which must ask for the token", port, get, "HTTP/1.1 401"),
      );
    }
    return probes;
  };
}
