import type { NetworkPolicyEgressRule, NetworkPolicyPeer, NetworkPolicyPort } from "kubernetes-types/networking/v1";
import type { BrainModel } from "../../model/model";
import type { PodSettings } from "../../model/pod-schema";
import { destinationsOf, usesNetwork } from "../../network/brain-network";
import { type Addressed, isAddressed } from "../../model/destinations";
import { isLoopback, portsOf } from "../container/companion";
import { LABELS, labelValueOf } from "../container/labels";
import { type Deployment, type KubernetesObject, metadataOf } from "./deployment";
import { DENY_ALL } from "./names";

/** Private, shared and link-local ranges: the cluster, its neighbours, and the cloud's identity service. */
const NOT_PUBLIC = {
  "0.0.0.0/0": ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"],
  "::/0": ["fc00::/7", "fe80::/10"],
};

const INTERNET: NetworkPolicyEgressRule[] = [
  {
    to: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "kube-system" } } }],
    ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })),
  },
  { to: Object.entries(NOT_PUBLIC).map(([cidr, except]) => ({ ipBlock: { cidr, except } })) },
];

const POLICY = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy" };

export function denyAll(deployment: Deployment): KubernetesObject {
  const spec = { podSelector: {}, policyTypes: ["Ingress", "Egress"] };
  return { ...POLICY, metadata: metadataOf(deployment, DENY_ALL), spec };
}

/** It is there with no rules too, so that a plain apply takes them away. */
export function outboundPolicy(
  deployment: Deployment,
  name: string,
  matchLabels: Record<string, string>,
  { outbound }: PodSettings,
  ours: readonly NetworkPolicyEgressRule[] = [],
): KubernetesObject {
  const egress = [
    ...outbound.flatMap((rule): NetworkPolicyEgressRule[] => (rule === "internet" ? INTERNET : [rule])),
    ...ours,
  ];
  const spec = {
    podSelector: { matchLabels },
    policyTypes: ["Egress"],
    egress: egress.length > 0 ? egress : undefined,
  };
  return { ...POLICY, metadata: metadataOf(deployment, name, matchLabels), spec };
}

const podsWith = (label: string, { name }: BrainModel): Required<Pick<NetworkPolicyPeer, "podSelector">> => ({
  podSelector: { matchLabels: { [label]: labelValueOf(name) } },
});
const listening = (brain: BrainModel): NetworkPolicyPort[] => portsOf(brain).map((port) => ({ protocol: "TCP", port }));

function addressRule({ cidr, ports }: Addressed): NetworkPolicyEgressRule {
  const range = ports && { port: ports[0], endPort: ports[1] > ports[0] ? ports[1] : undefined };
  return { to: [{ ipBlock: { cidr } }], ports: range && ["TCP", "UDP"].map((protocol) => ({ protocol, ...range })) };
}

/** To its companion and its declared addresses. Not to the cluster's DNS, which would carry data out. */
export function rulesOfBrain(brain: BrainModel): NetworkPolicyEgressRule[] {
  if (!usesNetwork(brain)) return [];
  const addresses = destinationsOf(brain, {}, []).filter(isAddressed);
  const ports = listening(brain);
  return [
    { to: [podsWith(LABELS.companion, brain)], ports },
    ...addresses.filter((one) => !isLoopback(one)).map(addressRule),
  ];
}

/** In from its brain alone. Out to anywhere, since its proxies decide that. */
export function companionPolicy(deployment: Deployment, name: string, brain: BrainModel): KubernetesObject {
  const { podSelector } = podsWith(LABELS.companion, brain);
  // Some plugins match no pod by its address.
  const anyPod = {
    namespaceSelector: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "Exists" }] },
  };
  const spec = {
    podSelector,
    policyTypes: ["Ingress", "Egress"],
    ingress: [{ from: [podsWith(LABELS.brain, brain)], ports: listening(brain) }],
    egress: [{ to: [...Object.keys(NOT_PUBLIC).map((cidr) => ({ ipBlock: { cidr } })), anyPod] }],
  };
  return { ...POLICY, metadata: metadataOf(deployment, name, podSelector.matchLabels), spec };
}
