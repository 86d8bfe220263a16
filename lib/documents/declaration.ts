import { dirname, resolve } from "node:path";
import type { Construct } from "constructs";
import * as z from "zod/mini";
import { AgentTeam } from "../constructs/agent-team";
import { ApiGrant } from "../constructs/api-grant";
import { Brain } from "../constructs/brain";
import { BrainJob } from "../constructs/brain-job";
import { BrainPod } from "../constructs/brain-pod";
import { compile } from "../constructs/compile";
import { HorizonInstall } from "../constructs/horizon-install";
import { LongTask } from "../constructs/long-task";
import { MonitorService } from "../constructs/monitor-service";
import { Policy } from "../constructs/policy";
import { Project } from "../constructs/project";
import { ProjectGrant } from "../constructs/project-grant";
import {
  alongWith,
  apiLabel,
  type Fault,
  grantLabel,
  jobLabel,
  label,
  podLabel,
  refuseAny,
  taskLabel,
  teamLabel,
  withPlaces,
} from "../model/faults";
import type { Model } from "../model/model";
import { parse } from "../model/parse";
import { brainProps, installProps, projectProps } from "../model/schema";
import { brainMembers, heading, installMembers, jsonSchemaOf } from "./schemas";
import { knownKeys, namedEntries } from "./sections";
import { placeOfField, type Spot, spotAt } from "./spots";
import { readYaml } from "./yaml";

export interface DeclarationFile {
  readonly install: HorizonInstall;
  readonly model: Model;
  /** Adds its line and column to a fault of one of the file's constructs. */
  readonly locate: (fault: Fault) => Fault;
}

type Kind = new (scope: Construct, id: string, props: never) => Construct;

const INSTALL_KEYS = Object.keys({ ...heading, id: true, ...installProps.shape, ...installMembers });
const BRAIN_KEYS = Object.keys({ ...brainProps.shape, ...brainMembers });

/** Builds the constructs that a YAML or JSON file describes, and checks them as any others. */
export function readDeclaration(file: string): DeclarationFile {
  const document = label("Declaration", file);
  const { value, spot: top } = readYaml(document, file, jsonSchemaOf("declaration"));
  const faults: Fault[] = [];
  const spots = new Map<string, Spot>([[document, top]]);
  const add = (kind: Kind, scope: Construct, id: string, props: unknown, construct: string, spot: Spot): Construct => {
    spots.set(construct, spot);
    return new kind(scope, id, props as never);
  };
  const addTeams = (scope: Construct, teams: unknown, construct: string, spot: Spot): void => {
    for (const [name, props] of namedEntries(teams, construct, "teams", faults))
      add(
        AgentTeam,
        scope,
        name,
        props,
        teamLabel(name, spot === top ? undefined : construct),
        spotAt(spot, "teams", name),
      );
  };

  parse(z.object({ ...heading, id: z.string() }), value, document, faults);
  const { $schema, version, id, projects, monitor, brains, teams, policies, ...own } = knownKeys(
    INSTALL_KEYS,
    value,
    document,
    faults,
  );
  const install = new HorizonInstall(typeof id === "string" ? id : "aios", own);
  install.folder = resolve(dirname(file));
  spots.set(label("HorizonInstall", install.declaredId), top);
  addTeams(install, teams, document, top);
  for (const [name, props] of namedEntries(policies, document, "policies", faults))
    add(Policy, install, name, props, label("Policy", name), spotAt(top, "policies", name));
  if (monitor !== undefined)
    add(MonitorService, install, "monitor", monitor, label("MonitorService", "monitor"), spotAt(top, "monitor"));
  for (const [path, given] of namedEntries(projects, document, "projects", faults)) {
    const [construct, spot] = [label("Project", path), spotAt(top, "projects", path)];
    const { teams, ...props } = knownKeys(Object.keys(projectProps.shape), given, construct, faults);
    addTeams(add(Project, install, path, props, construct, spot), teams, construct, spot);
  }

  for (const [name, given] of namedEntries(brains, document, "brains", faults)) {
    const [construct, spot] = [label("Brain", name), spotAt(top, "brains", name)];
    const { grants, jobs, longTasks, apis, pod, teams, ...props } = knownKeys(BRAIN_KEYS, given, construct, faults);
    const brain = add(Brain, install, name, props, construct, spot);
    for (const [path, grant] of namedEntries(grants, construct, "grants", faults))
      add(ProjectGrant, brain, path, grant, grantLabel(name, path), spotAt(spot, "grants", path));
    for (const [job, props] of namedEntries(jobs, construct, "jobs", faults))
      add(BrainJob, brain, job, props, jobLabel(name, job), spotAt(spot, "jobs", job));
    for (const [task, props] of namedEntries(longTasks, construct, "longTasks", faults))
      add(LongTask, brain, task, props, taskLabel(name, task), spotAt(spot, "longTasks", task));
    for (const [api, props] of namedEntries(apis, construct, "apis", faults))
      add(ApiGrant, brain, api, props, apiLabel(name, api), spotAt(spot, "apis", api));
    addTeams(brain, teams, construct, spot);
    if (pod !== undefined) add(BrainPod, brain, "pod", pod, podLabel(name), spotAt(spot, "pod"));
  }

  const locate = (fault: Fault): Fault => {
    const spot = spots.get(fault.construct);
    return spot ? { ...fault, place: fault.place ?? placeOfField(spot, fault.field) } : fault;
  };
  return withPlaces(locate, () => {
    const model = alongWith(faults, () => compile(install));
    refuseAny(faults);
    return { install, model, locate };
  });
}

/** Reads a declaration in YAML or JSON. More constructs can be added to the result. */
export function loadInstall(file: string): HorizonInstall {
  return readDeclaration(file).install;
}
