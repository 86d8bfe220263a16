import type { NetworkPolicyEgressRule } from "kubernetes-types/networking/v1";
import type { PodSettings } from "../../model/pod-schema";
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
): KubernetesObject {
  const egress = outbound.flatMap((rule): NetworkPolicyEgressRule[] => (rule === "internet" ? INTERNET : [rule]));
  const spec = {
    podSelector: { matchLabels },
    policyTypes: ["Egress"],
    egress: egress.length > 0 ? egress : undefined,
  };
  return { ...POLICY, metadata: metadataOf(deployment, name, matchLabels), spec };
}
