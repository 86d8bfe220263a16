import { isDeepStrictEqual } from "node:util";
import { groupBy, own } from "../model/collections";
import { label, quoted, workLabel } from "../model/faults";
import { type BrainModel, type Model, routesOf } from "../model/model";
import { groupsOf } from "../model/model-groups";
import { isWithin } from "../model/paths";
import { sharesHost } from "../network/coverage";
import { type Kind, KINDS, nodesOf, pathOf, storesOf } from "./graph";
import type { Invariant, Violation } from "./invariant";
import { destinationsIn, networkReachOf } from "./reach";
import { isVerdict } from "./verdicts";

const has = ({ graph }: Model, kind: Kind, id: string): boolean => Object.hasOwn(graph[kind], id);
const isNode = (model: Model, id: string): boolean => KINDS.some((kind) => has(model, kind, id));

function eachBrain(problemsOf: (model: Model, brain: BrainModel) => Iterable<string>): Invariant["check"] {
  return (model) =>
    model.brains.flatMap((brain) =>
      [...problemsOf(model, brain)].map((problem) => ({ construct: label("Brain", brain.name), problem })),
    );
}

function* danglingReferences(model: Model): Iterable<Violation | string> {
  for (const { id, links, service } of nodesOf(model)) {
    for (const { to } of links)
      if (!isNode(model, to)) yield `the node ${quoted(id)} links to ${quoted(to)}, which is no node`;
    if (service !== undefined && !has(model, "services", service))
      yield `the tool ${quoted(id)} is of ${quoted(service)}, which is no service`;
  }
  for (const { name, persona } of model.brains) {
    for (const kind of ["stores", "services", "channels"] as const) {
      for (const id of persona?.[kind].filter((one) => !has(model, kind, one)) ?? [])
        yield {
          construct: label("Brain", name),
          problem: `its persona names ${quoted(id)}, which is not among the graph's ${kind}`,
        };
    }
  }
  const brains = new Set(model.brains.map(({ name }) => name));
  for (const [id, { gate, brains: named = [] }] of Object.entries(model.policies)) {
    const construct = label("Policy", id);
    for (const name of named.filter((one) => !brains.has(one)))
      yield { construct, problem: `${quoted(name)} is no brain` };
    for (const tool of isVerdict(gate) ? (gate.tools ?? []) : [])
      if (!has(model, "tools", tool)) yield { construct, problem: `${quoted(tool)} is no tool` };
  }
}

function* strayBindings(model: Model): Iterable<string> {
  const { graphBinding, brains } = model;
  for (const [kind, bound] of Object.entries(graphBinding)) {
    for (const id of Object.keys(bound))
      if (!has(model, kind as Kind, id)) yield `${quoted(id)} is bound, but is not among the graph's ${kind}`;
  }
  const jobs = new Set(brains.flatMap(({ name, jobs }) => jobs.map((job) => `${name}/${job.name}`)));
  for (const [id, { brain, job }] of Object.entries(graphBinding.jobs))
    if (!jobs.has(`${brain}/${job}`)) yield `the job ${quoted(id)} is bound to ${brain}/${job}, which is no BrainJob`;
  const servers = new Set(brains.flatMap(({ mcpServers }) => Object.keys(mcpServers)));
  const apis = new Set(brains.flatMap((brain) => brain.apis.map(({ name }) => name)));
  for (const [id, binding] of [...Object.entries(graphBinding.services), ...Object.entries(graphBinding.tools)]) {
    const { mcpServer, api, hosts }: { mcpServer?: string; api?: string; hosts?: string[] } = {
      api: undefined,
      ...binding,
    };
    if (mcpServer !== undefined && !servers.has(mcpServer))
      yield `${quoted(id)} is bound to the MCP server ${quoted(mcpServer)}, which no brain has`;
    if (api !== undefined && !apis.has(api))
      yield `${quoted(id)} is bound to the API grant ${quoted(api)}, which no brain has`;
    if (hosts?.length === 0 && (mcpServer ?? api) === undefined) yield `the service ${quoted(id)} is bound to nothing`;
  }
}

/** The services that a brain is given a way to, by name. */
export function servicesOf({ graphBinding }: Model, brain: BrainModel): string[] {
  return Object.entries(graphBinding.services)
    .filter(
      ([, { hosts, api, mcpServer }]) =>
        brain.apis.some(({ name }) => name === api) ||
        own(brain.mcpServers, mcpServer ?? "") ||
        destinationsIn(hosts).some((host) => networkReachOf(brain).known.some((one) => sharesHost(one, host))),
    )
    .map(([id]) => id);
}

function* storeProblems(model: Model, brain: BrainModel): Iterable<string> {
  const { persona, grants } = brain;
  for (const id of storesOf(model, brain))
    if (!persona?.stores.includes(id)) yield `is granted the store ${quoted(id)}, which its persona does not list`;
  const stores = Object.keys(model.graphBinding.stores).map((id) => pathOf(model, id));
  for (const { id, path } of persona ? grants : [])
    if (!stores.some((store) => isWithin(path, store))) yield `its grant ${quoted(id)} is in no store`;
}

function* channelProblems({ graphBinding }: Model, { persona, jobs }: BrainModel): Iterable<string> {
  for (const job of jobs) {
    for (const route of new Set(Object.values(routesOf(job)))) {
      const channels = Object.entries(graphBinding.channels).flatMap(([id, bound]) =>
        isDeepStrictEqual(bound, route) ? [id] : [],
      );
      if (route === "silent" || channels.some((id) => persona?.channels.includes(id))) continue;
      if (channels.length > 0)
        yield `its job ${job.name} speaks on ${quoted(channels[0] ?? "")}, which its persona does not list`;
      else if (persona) yield `its job ${job.name} notifies a route that is no channel`;
    }
  }
}

function* modelProblems(model: Model, brain: BrainModel): Iterable<string> {
  const allowed = brain.persona?.models?.map((one) => one.toLowerCase());
  if (!allowed) return;
  for (const one of allowed)
    if (one.startsWith("#") && !groupsOf(model, brain).has(one.slice(1)))
      yield `its persona names ${quoted(one)}, which is no model group`;
  for (const { name, prompt, model: used } of brain.jobs) {
    if (prompt !== undefined && !allowed.includes(used?.toLowerCase() ?? ""))
      yield `its job ${name} uses ${used === undefined ? "the harness's default model" : quoted(used)}, which its persona does not list`;
  }
}

function* tagProblems(model: Model, { persona }: BrainModel): Iterable<string> {
  for (const tag of persona?.memoryTags ?? []) {
    const [kind = "", id = ""] = tag.split(":");
    const finders = {
      thread: () => has(model, "threads", id),
      entity: () => isNode(model, id),
      rel: () => nodesOf(model).some(({ links }) => links.some(({ rel }) => rel === id)),
    };
    if (!own(finders, kind)?.()) yield `its memory tag ${quoted(tag)} names nothing in the graph`;
  }
}

export const GRAPH_INVARIANTS: readonly Invariant[] = [
  {
    id: "unique-ids",
    reason: "A link or a tag must mean one node",
    fix: "rename one",
    check: (model) =>
      [...groupBy(nodesOf(model), ({ id }) => id)].flatMap(([id, alike]) =>
        alike.length > 1 ? `${quoted(id)} is among the graph's ${alike.map(({ kind }) => kind).join(" and ")}` : [],
      ),
  },
  {
    id: "references-resolve",
    reason: "A name that leads nowhere governs nothing",
    fix: "correct the name, or declare it",
    check: danglingReferences,
  },
  {
    id: "every-id-bound",
    reason: "An unbound node exists only on paper",
    fix: "add it to graphBinding, or remove it from the graph",
    check: (model) =>
      nodesOf(model).flatMap(({ id, kind }) =>
        kind === "threads" || own<unknown>(model.graphBinding[kind], id)
          ? []
          : `${quoted(id)}, of the graph's ${kind}, has no binding`,
      ),
  },
  {
    id: "bindings-resolve",
    reason: "A binding must lead from a node to something declared",
    fix: "correct graphBinding",
    check: strayBindings,
  },
  {
    id: "jobs-in-graph",
    reason: "A graph that lists jobs must list them all",
    fix: "add it to the jobs of graph and graphBinding",
    check: ({ graph, graphBinding, brains }) => {
      const bound = new Set(Object.values(graphBinding.jobs).map(({ brain, job }) => `${brain}/${job}`));
      const all =
        Object.keys(graph.jobs).length === 0
          ? []
          : brains.flatMap(({ name, jobs }) => jobs.map((job) => [name, job] as const));
      return all.flatMap(([brain, job]) =>
        bound.has(`${brain}/${job.name}`)
          ? []
          : { construct: workLabel(brain, job), problem: "is no node of the graph" },
      );
    },
  },
  {
    id: "persona-stores",
    reason: "A persona lists all the data that its brain can touch",
    fix: "declare the store and add it to the persona, or revoke the grant",
    check: eachBrain(storeProblems),
  },
  {
    id: "persona-services",
    reason: "A persona lists the services that its brain is given",
    fix: "add the service to the persona, or take it away",
    check: eachBrain((model, brain) =>
      servicesOf(model, brain).flatMap((id) =>
        brain.persona?.services.includes(id)
          ? []
          : `is given the service ${quoted(id)}, which its persona does not list`,
      ),
    ),
  },
  {
    id: "persona-models",
    reason: "A persona lists the models that its brain's jobs use",
    fix: "add the model to the persona, or give the job another",
    check: eachBrain(modelProblems),
  },
  {
    id: "persona-channels",
    reason: "A persona lists where its brain speaks",
    fix: "declare the channel and add it to the persona, or change the route",
    check: eachBrain(channelProblems),
  },
  {
    id: "memory-tags",
    reason: "A memory under a tag with no node is never found again",
    fix: "use thread:THREAD, entity:NODE, or rel: with a link's rel",
    check: eachBrain(tagProblems),
  },
];
