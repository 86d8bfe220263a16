import { groupBy } from "../../../model/collections";
import { digestOf } from "../../../model/digest";
import { apiLabel } from "../../../model/faults";
import { GATEWAY_ID, PROXY_ID } from "../../../model/uid";
import { AUTHORITY_BUNDLES, haproxyConfig } from "../../../network/haproxy";
import { squidConfig } from "../../../network/squid";
import { NETWORK } from "../host-paths";
import { FIREWALL_CHECK } from "../render/firewall";
import { firewallService, gatewayService, logService, logSocket, proxyService } from "../render/network-units";
import { proxyConfig, proxyUnit, squidOf } from "./network";
import type { NodeSet } from "./node-set";
import type { AddUnit, Context, HostNetwork } from "./types";

/** The firewall, a Squid for every so many limited brains, one gateway, and the reader of their log. */
export function addNetworkServices(context: Context, network: HostNetwork, nodes: NodeSet, add: AddUnit): void {
  const { about, facts, layout, request } = context;
  if (network.firewall === undefined) return;
  const brains = [...network.brains.values()];
  nodes.systemFolder(about, NETWORK.folder, 0o711);
  nodes.systemFile(about, NETWORK.seed, facts.tokenSeed, 0o600, "discard");
  nodes.systemFile(about, NETWORK.rules, network.firewall, 0o600, "discard");
  nodes.systemFile(about, NETWORK.check, FIREWALL_CHECK, 0o600, "discard");
  // The plan loads changed rules itself, before it gives anything.
  add(about, NETWORK.firewallUnit, firewallService(), []);
  add(about, `${NETWORK.logUnit}.socket`, logSocket());
  add(about, `${NETWORK.logUnit}.service`, logService(layout), [digestOf(request.program)]);

  // Both proxies read this only when they start.
  const hosts = facts.read("/etc/hosts") ?? "";
  const limited = brains.filter(({ proxy }) => proxy);
  for (const [index, some] of groupBy(limited, ({ proxy }) => squidOf(proxy?.port ?? 0))) {
    const [path, config] = [proxyConfig(index), squidConfig(some, NETWORK.address, NETWORK.log)];
    nodes.fileOfAccount({ about, uid: PROXY_ID }, path, config);
    // Only a restart ends the tunnels to a name that was revoked.
    add(about, proxyUnit(index), proxyService(index, path), [config, hosts]);
  }

  if (brains.every(({ gateways }) => gateways.length === 0)) return;
  const caFileOf = (brain: string, grant: string): string => `${NETWORK.folder}/${brain}.${grant}.pem`;
  for (const { name: brain, gateways } of brains) {
    for (const { name, ca } of gateways)
      if (ca !== undefined) nodes.systemFile(apiLabel(brain, name), caFileOf(brain, name), ca, 0o644, "discard");
  }
  const authorities = AUTHORITY_BUNDLES.find((path) => facts.stat(path)) ?? "@system-ca";
  const config = haproxyConfig(brains, {
    address: NETWORK.address,
    authorities,
    caFileOf,
    hosts,
    version: network.gatewayVersion,
  });
  nodes.fileOfAccount({ about, uid: GATEWAY_ID }, NETWORK.gateway, config);
  add(about, NETWORK.gatewayUnit, gatewayService(), [config], true);
}
