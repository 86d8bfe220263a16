import { isIP } from "node:net";
import { apiLabel, type Fault, label, quoted, workLabel } from "../../model/faults";
import { type BrainModel, webhooksOf } from "../../model/model";
import { apiOf } from "../../network/apis";
import { parseUpstream } from "../../model/urls";
import { destinationsOf } from "../../network/brain-network";
import { destinationText, holdsPort, isAddressed, isNamed } from "../../model/destinations";
import { covers, rangeOf } from "../../model/ranges";
import { isLoopback, relaysOf } from "./companion";
import type { Verdict } from "./verdict";

const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "git:": 9418, "ssh:": 22 };

/** Whether the written entries of `egress` let our own programs reach a URL. Only HTTP can take the proxy. */
export function reaches(brain: BrainModel, address: string): boolean {
  const {
    protocol,
    hostname,
    port: given,
  } = new URL(
    /^\w+:\/\//.test(address) && URL.canParse(address) ? address : `ssh://${/([\w.-]+):/.exec(address)?.[1] ?? "-"}`,
  );
  const [host, port] = [hostname.replace(/^\[|\]$|\.$/g, ""), Number(given || DEFAULT_PORTS[protocol])];
  const all = destinationsOf(brain, {}, []);
  if (isIP(host)) {
    const range = rangeOf(`${host}/${isIP(host) === 4 ? 32 : 128}`);
    return all.filter(isAddressed).some((one) => covers(one.range, range) && holdsPort(one, port));
  }
  return all
    .filter(isNamed)
    .filter(({ name }) => (name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name))
    .some(
      ({ ports }) =>
        /^http/.test(protocol) && (ports ? ports[0] <= port && port <= ports[1] : [80, 443].includes(port)),
    );
}

function* checkUpstreams({ name, apis }: BrainModel): Iterable<Fault> {
  for (const api of apis.map(apiOf)) {
    const upstream = typeof api.upstream === "string" ? parseUpstream(api.upstream) : undefined;
    if (upstream && "host" in upstream && /^(localhost|::1|127\.[\d.]+)$/.test(upstream.host))
      yield {
        construct: apiLabel(name, api.name),
        field: "upstream",
        problem: "is on loopback, and the gateway has a container of its own",
        fix: "give an https URL that containers can reach",
      };
  }
}

function* checkEgress(brain: BrainModel, inPod: boolean): Iterable<Fault> {
  if (!brain.egress) return;
  const warning = (problem: string, fix: string): Fault => ({
    construct: label("Brain", brain.name),
    field: "egress",
    problem,
    fix,
  });
  const destinations = destinationsOf(brain, {}, []);
  const relayed = new Set(relaysOf(brain, destinations).values());
  for (const one of destinations.filter(isAddressed)) {
    const entry = quoted(destinationText(one));
    if (isLoopback(one))
      yield warning(`${entry} is the brain's own container here`, "give an address that containers can reach");
    else if (!inPod && !relayed.has(one))
      yield warning(
        `${entry} is open only to clients that use the proxy`,
        "for other clients, give one address with one port that no other entry has",
      );
  }
  for (const { param } of inPod ? brain.egress.filter((one) => typeof one === "object") : [])
    yield warning(
      `an address in the param ${quoted(param)} is open only to clients that use the proxy`,
      "for other clients, write the address in the declaration",
    );
  for (const job of brain.jobs) {
    if (webhooksOf(job).some((webhook) => typeof webhook === "string" && !reaches(brain, webhook)))
      yield {
        construct: workLabel(brain.name, job),
        field: "notify",
        problem: "the result is posted from the brain's container, and its egress does not name the webhook's host",
        fix: "add that host to egress",
      };
  }
}

/** What of `egress` and the API grants works otherwise than on a host, where each brain has its own container. */
export function checkNetworks(brains: readonly BrainModel[], inPods: boolean): Verdict {
  return {
    faults: brains.flatMap((brain) => [...checkUpstreams(brain)]),
    warnings: brains.flatMap((brain) => [...checkEgress(brain, inPods)]),
  };
}
