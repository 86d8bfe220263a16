import { posix } from "node:path";
import { monitorProps } from "../model/automation-schema";
import { mapValues, sortedBy, sortedDeep, sortedKeys, unique } from "../model/collections";
import { apiLabel, type Fault, grantLabel, label, podLabel, quoted, refuse, refuseAny } from "../model/faults";
import * as field from "../model/fields";
import { LIMITS } from "../model/limits";
import type { ApiModel, BrainModel, GrantModel, Model, MonitorModel, ProjectModel } from "../model/model";
import { apiName, apiProps } from "../model/network-schema";
import { parse } from "../model/parse";
import { overlaps } from "../model/paths";
import { brainPodProps } from "../model/pod-schema";
import { policyProps } from "../model/policy-schema";
import { brainProps, grantProps, installProps, projectProps } from "../model/schema";
import { projectsOf } from "../model/scopes";
import { SourceReader, type Sources } from "../model/sources";
import { layoutOf } from "../posture/layout";
import { checkDeclaration } from "./checks";
import { compileContents } from "./contents";
import type { BrainEntry, Declaration, Entry } from "./entries";
import { resolveGrantPath } from "./grant-path";
import { compileJob } from "./jobs";
import { compileTask } from "./long-tasks";
import { compileScope } from "./scopes";

/** Checks a declaration whole, and throws all its faults at once. */
export function compileDeclaration(declaration: Declaration, sources?: Sources): Model {
  const construct = label("HorizonInstall", declaration.id);
  refuseOversized(declaration, construct);
  const faults: Fault[] = [];

  // A construct with bad props goes on with stand-ins, so that the checks between constructs still run.
  parse(field.identifier, declaration.id, construct, faults, "id");
  const install = parse(installProps, declaration.props, construct, faults) ?? validPart(declaration.props);
  const layout = layoutOf(install.root);
  const { teamFlags, graph, graphBinding } = install;
  const surroundings = { sources, teamFlags, faults };
  const widest = compileScope(construct, install, [], surroundings);
  const reader = new SourceReader(sources, construct, faults);

  const projects = declaration.projects.flatMap(({ id, props: given }): ProjectModel[] => {
    const construct = label("Project", id);
    const path = resolveGrantPath(id, layout, construct, faults);
    const props = parse(projectProps, given, construct, faults) ?? projectProps.parse({});
    return path === undefined
      ? []
      : [{ id, path, ...props, ...compileScope(construct, props, [widest], surroundings) }];
  });

  const brains = declaration.brains.map((brain): BrainModel => {
    const construct = label("Brain", brain.id);
    parse(field.brainName, brain.id, construct, faults, "name");
    const parsed = parse(brainProps, brain.props, construct, faults);
    const props = parsed ?? brainProps.parse({ role: "-" });
    const { packages, binaries, mcpServers, hooks, harnessSettings, tasks } = props;
    const jobs = brain.jobs.flatMap((job) => compileJob(brain.id, parsed, job, faults) ?? []);

    const grants = brain.grants.flatMap(({ id, props: given }): GrantModel[] => {
      const construct = grantLabel(brain.id, id);
      const path = resolveGrantPath(id, layout, construct, faults);
      const props = parse(grantProps, given, construct, faults) ?? { access: "read", reason: "-" };
      return path === undefined ? [] : [{ id, path, ...props, link: props.link ?? posix.basename(path) }];
    });
    const holder = parsed && { ...parsed, grants };
    for (const task of brain.tasks) {
      const job = compileTask(brain.id, holder, task, { layout, projects, sources, faults });
      if (job) jobs.push(job);
    }
    return {
      name: brain.id,
      ...props,
      ...compileScope(construct, props, [widest, ...projectsOf({ projects }, { grants })], surroundings),
      ...compileContents(props, new SourceReader(sources, construct, faults)),
      ...sortedDeep({ packages, binaries, mcpServers, hooks, harnessSettings, tasks }),
      env: sortedKeys(props.env),
      secrets: sortedKeys(props.secrets),
      grants: sortedBy(grants, (grant) => grant.path),
      jobs: sortedBy(jobs, (job) => job.name).map((job) => ({ ...job, secrets: sortedKeys(job.secrets) })),
      apis: sortedBy(
        brain.apis.flatMap((api) => compileApi(brain.id, api, faults)),
        (api) => api.name,
      ),
      ...compilePod(brain, faults),
    };
  });

  const model: Model = {
    id: declaration.id,
    ...install,
    ...widest,
    ...sortedDeep({ teamFlags, graph, graphBinding }),
    policies: compilePolicies(install.policies, faults),
    templates: mapValues(sortedKeys(install.templates), (text, name) => reader.prose(`templates.${name}`, text)),
    humans: [...install.humans].sort(),
    brains: sortedBy(brains, (brain) => brain.name),
    projects: sortedBy(projects, (project) => project.path),
    monitor: compileMonitor(declaration.monitors, install.root, faults),
  };
  refuseAny([...faults, ...checkDeclaration(model)]);
  return model;
}

function compileApi(brain: string, { id, props: given }: Entry, faults: Fault[]): ApiModel[] {
  const construct = apiLabel(brain, id);
  const [name, props] = [parse(apiName, id, construct, faults, "name"), parse(apiProps, given, construct, faults)];
  return name !== undefined && props ? [{ name, ...props }] : [];
}

function compilePolicies(given: Readonly<Record<string, unknown>>, faults: Fault[]): Model["policies"] {
  const policies = Object.entries(sortedKeys(given)).flatMap(([id, props]) => {
    parse(field.identifier, id, label("Policy", id), faults, "id");
    const policy = parse(policyProps, props, label("Policy", id), faults);
    return policy ? [[id, policy] as const] : [];
  });
  return Object.fromEntries(policies);
}

function compilePod({ id: brain, pods: [first, second] }: BrainEntry, faults: Fault[]): Pick<BrainModel, "pod"> {
  const construct = podLabel(brain);
  if (second)
    faults.push({ construct, field: "id", problem: `${quoted(second.id)} is the brain's second`, fix: "keep one" });
  const props = first && parse(brainPodProps, first.props, construct, faults);
  return first && props ? { pod: { id: first.id, ...props } } : {};
}

function compileMonitor([first, ...others]: readonly Entry[], root: string, faults: Fault[]): MonitorModel {
  for (const { id } of others) {
    faults.push({
      construct: label("MonitorService", id),
      field: "id",
      problem: "is the install's second",
      fix: "keep one",
    });
  }
  const { id, props: given } = first ?? { id: "monitor", props: {} };
  const construct = label("MonitorService", id);
  const props = parse(monitorProps, given, construct, faults) ?? monitorProps.parse({});
  const watch = unique(props.watch.map((path) => posix.resolve(root, path))).sort();
  for (const path of watch.filter((one) => ["/proc", "/sys", "/dev"].some((tree) => overlaps(one, tree)))) {
    faults.push({
      construct,
      field: "watch",
      problem: `${quoted(path)} covers the kernel's own files`,
      fix: "name a folder on disk",
    });
  }
  if (props.auditReads && !/^[\w./-]+$/.test(root)) {
    faults.push({
      construct,
      field: "auditReads",
      problem: "auditd's rules cannot quote this root",
      fix: "choose a plainer root",
    });
  }
  return { id, ...props, watch };
}

function validPart(props: unknown): ReturnType<typeof installProps.parse> {
  const valid = Object.entries((props ?? {}) as Record<string, unknown>).filter(
    ([key, value]) => installProps.safeParse({ [key]: value }).success,
  );
  return installProps.parse(Object.fromEntries(valid));
}

function refuseOversized({ brains }: Declaration, construct: string): void {
  if (brains.length > LIMITS.brains) {
    refuse({
      construct,
      field: "brains",
      problem: `${brains.length} brains are past the limit of ${LIMITS.brains}`,
      fix: "split them between installs",
    });
  }
  for (const brain of brains) {
    for (const [field, limit] of [
      ["grants", LIMITS.grantsPerBrain],
      ["jobs", LIMITS.jobsPerBrain],
      ["tasks", LIMITS.jobsPerBrain],
      ["apis", LIMITS.apisPerBrain],
    ] as const) {
      if (brain[field].length <= limit) continue;
      const problem = `${brain[field].length} ${field} are past the limit of ${limit}`;
      refuse({ construct: label("Brain", brain.id), field, problem, fix: "split them between brains" });
    }
  }
}
