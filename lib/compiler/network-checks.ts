import { holdsPort, isAddressed } from "../model/destinations";
import { apiLabel, type Fault, label, quoted } from "../model/faults";
import { type BrainModel, handedSecretNames, type Model } from "../model/model";
import { covers, rangeOf } from "../model/ranges";
import { parseUpstream } from "../model/urls";
import { apiOf } from "../network/apis";
import { BYPASS_VARIABLES, destinationsOf, PROXY_VARIABLES } from "../network/brain-network";

function* checkBrain(brain: BrainModel): Iterable<Fault> {
  const owners = new Map<string, string>([
    ...Object.keys(brain.env).map((name) => [name, "env"] as const),
    ...[brain, ...brain.jobs].flatMap(({ secrets }) => Object.keys(secrets).map((name) => [name, "secrets"] as const)),
  ]);
  for (const name of brain.egress ? [...PROXY_VARIABLES, ...BYPASS_VARIABLES].filter((one) => owners.has(one)) : [])
    yield {
      construct: label("Brain", brain.name),
      field: `${owners.get(name)}.${name}`,
      problem: "is set by egress",
      fix: "remove it",
    };

  const [handed, seen] = [new Set(handedSecretNames(brain)), new Set<string>()];
  for (const api of brain.apis.map(apiOf)) {
    const fault = (field: string, problem: string, fix: string): Fault => ({
      construct: apiLabel(brain.name, api.name),
      field,
      problem,
      fix,
    });
    if (seen.has(api.name)) {
      yield fault("name", "is a duplicate", "rename one, and give it a preset");
      continue;
    }
    seen.add(api.name);
    if (api.upstream === undefined)
      yield fault("upstream", "is required", "give its URL, or a preset: anthropic, openai or github");
    if (handed.has(api.secret))
      yield fault(
        "secret",
        `${quoted(api.secret)} is also handed to the brain`,
        "remove it from the secrets of the brain and its jobs",
      );
    for (const [field, names] of [
      ["urlVariable", api.urlVariables],
      ["tokenVariable", api.tokenVariables],
    ] as const) {
      for (const name of names) {
        if (owners.has(name) || /^HORIZON_/.test(name))
          yield fault(
            field,
            `${name} is also set by ${owners.get(name) ?? "the install"}`,
            "remove it there, or name another variable here",
          );
        owners.set(name, label("ApiGrant", api.name));
      }
    }
  }
}

/** A grant's own port must be nobody else's on loopback. */
function* checkPorts({ brains }: Model): Iterable<Fault> {
  const grants = brains.flatMap((brain) =>
    brain.apis.map((api) => ({ ...api, construct: apiLabel(brain.name, api.name) })),
  );
  if (grants.every(({ port }) => port === undefined)) return;
  const taken = new Map<number, string>();
  for (const { upstream, construct } of grants) {
    const parsed = typeof upstream === "string" ? parseUpstream(upstream) : undefined;
    if (parsed && "host" in parsed && ["localhost", "127.0.0.1"].includes(parsed.host))
      taken.set(parsed.port, `the upstream of ${construct}`);
  }
  const loopback = rangeOf("127.0.0.1/32");
  for (const brain of brains) {
    for (const one of destinationsOf(brain, {}, []).filter(isAddressed)) {
      const [port = 0] = one.ports ?? [];
      if (covers(one.range, loopback) && !holdsPort(one, port + 1))
        taken.set(port, `the egress of ${label("Brain", brain.name)}`);
    }
  }
  for (const { port, construct } of grants) {
    if (port === undefined) continue;
    if (taken.has(port))
      yield {
        construct,
        field: "port",
        problem: `${port} clashes with ${taken.get(port)}`,
        fix: "choose another, or leave it out",
      };
    taken.set(port, construct);
  }
}

export function checkNetwork(model: Model): Fault[] {
  return [...model.brains.flatMap((brain) => [...checkBrain(brain)]), ...checkPorts(model)];
}
