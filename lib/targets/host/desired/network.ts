import { createHmac } from "node:crypto";
import { own } from "../../../model/collections";
import { apiLabel, label, quoted } from "../../../model/faults";
import { GATEWAY_ID, PROXY_ID } from "../../../model/uid";
import { type Listeners, networkEnvironment, networkOf, usesNetwork } from "../../../network/brain-network";
import { PORTS_PER_SQUID } from "../../../network/squid";
import { BRAND } from "../../../posture/layout";
import { NETWORK, PORTS, RESOLVER_SOCKETS } from "../host-paths";
import type { AccountSettings, Context, HostBrain, HostNetwork, Identities, NetworkedBrain } from "./types";
import { firewallRules } from "../render/firewall";

const account = (name: string, uid: number, purpose: string): AccountSettings => ({
  name,
  uid,
  gid: uid,
  comment: `${BRAND} ${purpose}`,
  home: "/nonexistent",
  shell: "/usr/sbin/nologin",
});

export const SERVICE_ACCOUNTS = {
  proxy: account(NETWORK.proxyUser, PROXY_ID, "egress proxy"),
  gateway: account(NETWORK.gatewayUser, GATEWAY_ID, "API gateway"),
};

export const squidOf = (port: number): number => Math.floor((port - PORTS.proxy[0]) / PORTS_PER_SQUID);
export const proxyConfig = (index: number): string => `${NETWORK.folder}/proxy-${index}.conf`;
export const proxyUnit = (index: number): string => `horizon_aios_proxy-${index}.service`;

const keyOf = (brain: string, grant?: string): string => (grant === undefined ? brain : `${brain}/${grant}`);

/** A port stays with its brain, whose running programs know it, and never passes to another in the same run. */
function assignPorts({ facts, faults, about }: Context, brains: readonly HostBrain[]): Record<string, number> {
  const before = facts.ledger?.ports ?? {};
  const ours = new Set(Object.values(before));
  const isBusy = (port: number): boolean => facts.listening().has(port);
  const next = { proxy: PORTS.proxy[0] as number, gateway: PORTS.gateway[0] as number };
  const portFor = (kind: keyof typeof next, key: string): number => {
    const [known = 0, [first, last]] = [own(before, key), PORTS[kind]];
    if (known >= first) return known;
    while (ours.has(next[kind]) || isBusy(next[kind])) next[kind]++;
    if (next[kind] === last + 1)
      faults.push({
        construct: about,
        field: "brains",
        problem: `the ${last + 1 - first} ports of the ${kind} are used up`,
        fix: "split the brains between hosts",
      });
    return next[kind]++;
  };
  const pairs = brains.flatMap(({ name: brain, model: { egress, apis } }) => [
    ...(egress ? [[brain, portFor("proxy", brain)] as const] : []),
    ...apis.map(({ name, port }) => {
      if (port !== undefined && !ours.has(port) && isBusy(port))
        faults.push({
          construct: apiLabel(brain, name),
          field: "port",
          problem: `${port} is in use on this host`,
          fix: "choose another, or leave it out",
        });
      return [keyOf(brain, name), port ?? portFor("gateway", keyOf(brain, name))] as const;
    }),
  ]);
  return Object.fromEntries(pairs);
}

function checkHost({ facts, faults, notices, about }: Context, brains: readonly HostBrain[]): void {
  for (const { name, model } of facts.systemd ? [] : brains) {
    const field = model.egress ? "egress" : "apis";
    faults.push({
      construct: label("Brain", name),
      field,
      problem: "this host does not run systemd",
      fix: "remove it",
    });
  }
  for (const { name, uid } of Object.values(SERVICE_ACCOUNTS)) {
    if ([facts.users.get(name)?.uid, facts.groups.get(name)?.gid].every((id) => (id ?? uid) === uid)) continue;
    faults.push({
      construct: about,
      field: "host",
      problem: `has an account or group ${quoted(name)} that is not ours`,
      fix: "rename it",
    });
  }
  const resolvers = brains.some(({ model }) => model.egress) ? RESOLVER_SOCKETS.filter((path) => facts.stat(path)) : [];
  if (resolvers.length > 0) {
    notices.push(
      `A brain with limited egress can still send DNS queries from a login shell or a crontab, through ${resolvers.join(", ")} and its D-Bus name. Jobs and horizon-aios shell cannot. Turn that resolver off to close this.`,
    );
  }
}

export function resolveNetwork(context: Context, identities: Identities): HostNetwork {
  const { facts, request, faults } = context;
  const networked = identities.brains.filter(({ model }) => usesNetwork(model));
  if (networked.length === 0) return { brains: new Map(), ports: {}, accounts: [], gatewayVersion: "" };
  checkHost(context, networked);
  const ports = assignPorts(context, networked);
  const signed = (what: unknown): string =>
    createHmac("sha256", facts.tokenSeed).update(JSON.stringify(what)).digest("hex").slice(0, 40);

  const brains = networked.map(({ name, uid, model }): NetworkedBrain => {
    const listeners: Listeners = {
      portOf: (grant) => own(ports, keyOf(name, grant)) ?? 0,
      tokenOf: (grant) => `horizon-aios-${signed([uid, grant])}`,
    };
    const network = networkOf(model, request.values, listeners, faults);
    const units = [
      NETWORK.firewallUnit,
      ...(network.proxy ? [proxyUnit(squidOf(network.proxy.port))] : []),
      ...(model.apis.length > 0 ? [NETWORK.gatewayUnit] : []),
    ];
    return { ...network, uid, units, environment: networkEnvironment(model, NETWORK.address, listeners) };
  });
  return {
    brains: new Map(brains.map((brain) => [brain.name, brain])),
    ports,
    accounts: Object.values(SERVICE_ACCOUNTS),
    firewall: firewallRules(brains),
    gatewayVersion: signed(brains.flatMap(({ gateways }) => gateways)),
  };
}
