import { unique } from "../../model/collections";
import type { BrainModel, Model } from "../../model/model";
import type { Param } from "../../model/param";
import { type Listeners, usesNetwork } from "../../network/brain-network";
import { type Addressed, type Destination, isAddressed } from "../../model/destinations";
import { covers, rangeOf } from "../../model/ranges";
import { shortDigest } from "./digests";
import { SPEC_VERSION } from "./image-paths";

/* A companion is the container or pod that runs one brain's proxy and gateway, and holds its keys. */

/** `nobody`, which any base image has. */
export const COMPANION_ID = 65534;
/** In a brain's container, where its companion is. */
export const COMPANION_VARIABLE = "HORIZON_EGRESS_HOST";

/** Above the ports that a grant can ask for, and those that Linux hands to clients. */
export const PROXY_PORT = 61000;
/** In Kubernetes it is open, and NetworkPolicy allows it to nobody: an answer shows that nothing enforces that. */
export const CANARY_PORT = 61001;
const FIRST_GATEWAY_PORT = 61002;

type Networked = Pick<BrainModel, "name" | "egress" | "apis">;

/** The tokens are no secret. The network guards a gateway here. */
export function listenersOf({ name, apis }: Networked): Listeners {
  const ports = new Map(apis.map((api, index) => [api.name, api.port ?? FIRST_GATEWAY_PORT + index]));
  return {
    portOf: (grant) => ports.get(grant ?? "") ?? PROXY_PORT,
    tokenOf: (grant) => `horizon-aios-${name}-${grant}`,
  };
}

export function portsOf(brain: Networked): number[] {
  return [...(brain.egress ? [PROXY_PORT] : []), ...brain.apis.map(({ name }) => listenersOf(brain).portOf(name))];
}

export const keyNames = ({ apis }: Networked): string[] => unique(apis.map(({ secret }) => secret));

export function networkParams({ egress = [], apis }: Networked): string[] {
  const values: (string | Param | undefined)[] = [...egress, ...apis.map(({ upstream }) => upstream)];
  return unique(values.flatMap((one) => (typeof one === "object" ? one.param : [])));
}

export const isLoopback = ({ range }: Addressed): boolean =>
  ["127.0.0.0/8", "::1/128"].some((cidr) => covers(rangeOf(cidr), range));

/** By port of the companion, the one address that it passes TCP on to, for clients that know no proxy. */
export function relaysOf(brain: Networked, destinations: readonly Destination[]): Map<number, Addressed> {
  const [relays, taken] = [new Map<number, Addressed>(), portsOf(brain)];
  for (const one of destinations.filter(isAddressed)) {
    const [port, last] = one.ports ?? [];
    if (port === undefined || port !== last || one.range.first !== one.range.last || isLoopback(one)) continue;
    if (!relays.has(port) && !taken.includes(port)) relays.set(port, one);
  }
  return relays;
}

/** All that a companion is told. */
export interface CompanionSpec {
  readonly version: typeof SPEC_VERSION;
  readonly root: string;
  readonly brain: Networked;
  /** Of what it takes from the declaration. */
  readonly digest: string;
  /** By secret name, its file. */
  readonly secretFiles: Readonly<Record<string, string>>;
  /** In Docker, its name on the brain's network. It listens only there. */
  readonly alias?: string;
}

/** A change to anything else of the brain leaves its companion running. */
export const companionDigest = (model: Model, { name, egress, apis }: Networked): string =>
  shortDigest([model.root, name, egress, apis]);

export function companionSpec(
  model: Model,
  brain: Networked,
  fileOf: (secret: string) => string,
  alias?: string,
): string {
  const { name, egress, apis } = brain;
  const spec: CompanionSpec = {
    version: SPEC_VERSION,
    root: model.root,
    brain: { name, egress, apis },
    digest: companionDigest(model, brain),
    secretFiles: Object.fromEntries(keyNames(brain).map((secret) => [secret, fileOf(secret)])),
    alias,
  };
  return `${JSON.stringify(spec)}\n`;
}

/** What a brain is told of its companion. */
export interface CompanionLink {
  /** Whether it has no other way out. */
  readonly limited: boolean;
  readonly gateways: readonly { readonly name: string; readonly port: number; readonly token: string }[];
}

export function linkOf(brain: Networked): CompanionLink | undefined {
  if (!usesNetwork(brain)) return undefined;
  const { portOf, tokenOf } = listenersOf(brain);
  const gateways = brain.apis.map(({ name }) => ({ name, port: portOf(name), token: tokenOf(name) }));
  return { limited: brain.egress !== undefined, gateways };
}
