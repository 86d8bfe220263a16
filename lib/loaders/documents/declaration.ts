import { dirname, resolve } from "node:path";
import type { Construct } from "constructs";
import * as z from "zod/mini";
import { AgentTeam } from "../../constructs/agent-team";
import { ApiGrant } from "../../constructs/api-grant";
import { Brain } from "../../constructs/brain";
import { BrainJob } from "../../constructs/brain-job";
import { BrainPod } from "../../constructs/brain-pod";
import { compile } from "../../constructs/compile";
import { GitGrant } from "../../constructs/git-grant";
import { HorizonInstall } from "../../constructs/horizon-install";
import { LongTask } from "../../constructs/long-task";
import { MonitorService } from "../../constructs/monitor-service";
import { Policy } from "../../constructs/policy";
import { Project, ProjectGrant } from "../../constructs/project";
import {
  apiLabel,
  type Fault,
  gitLabel,
  grantLabel,
  jobLabel,
  label,
  podLabel,
  refuseAny,
  taskLabel,
  teamLabel,
  withEarlierFaults,
  withPlaces,
} from "../../core/faults";
import { parse } from "../../core/parse";
import type { Model } from "../../model/model";
import { brainProps, installProps, projectProps } from "../../model/schema";
import { locationAt, placeOfField, readYaml, type SourceLocation } from "../yaml/read";
import { brainMembers, heading, installMembers, builtSchemaOf, knownKeys, namedEntries } from "./schemas";

interface DeclarationFile {
  readonly install: HorizonInstall;
  readonly model: Model;
  /** Adds its line and column to a fault of one of the file's constructs. */
  readonly locate: (fault: Fault) => Fault;
}

type Kind = new (scope: Construct, id: string, props: never) => Construct;

/** A construct of the file, and what faults call it. */
interface Parent {
  readonly scope: Construct;
  readonly construct: string;
  readonly location: SourceLocation;
}

const INSTALL_KEYS = Object.keys({ ...heading, id: true, ...installProps.shape, ...installMembers });
const BRAIN_KEYS = Object.keys({ ...brainProps.shape, ...brainMembers });

/** Builds the constructs that a YAML or JSON file describes, and validates them like those of a program. */
export function readDeclaration(file: string): DeclarationFile {
  const document = label("Declaration", file);
  const { value, location: top } = readYaml(document, file, builtSchemaOf("declaration"));
  const faults: Fault[] = [];
  const locations = new Map<string, SourceLocation>([[document, top]]);
  const add = (parent: Parent, kind: Kind, path: string[], props: unknown, construct: string): Parent => {
    const location = locationAt(parent.location, ...path);
    locations.set(construct, location);
    return { scope: new kind(parent.scope, path.at(-1) ?? "", props as never), construct, location };
  };
  const addEach = (parent: Parent, kind: Kind, key: string, map: unknown, labelOf: (id: string) => string): void => {
    for (const [id, props] of namedEntries(map, parent.construct, key, faults))
      add(parent, kind, [key, id], props, labelOf(id));
  };
  const addTeams = (parent: Parent, teams: unknown): void =>
    addEach(parent, AgentTeam, "teams", teams, (id) => teamLabel(id, parent === root ? undefined : parent.construct));

  parse(z.object({ ...heading, id: z.string() }), value, document, faults);
  const known = knownKeys(INSTALL_KEYS, value, document, faults);
  const { $schema, version, id, projects, monitor, brains, teams, policies, ...own } = known;
  const install = new HorizonInstall(typeof id === "string" ? id : "aios", own);
  install.folder = resolve(dirname(file));
  locations.set(label("HorizonInstall", install.declaredId), top);
  const root: Parent = { scope: install, construct: document, location: top };
  addTeams(root, teams);
  addEach(root, Policy, "policies", policies, (id) => label("Policy", id));
  if (monitor !== undefined) add(root, MonitorService, ["monitor"], monitor, label("MonitorService", "monitor"));
  for (const [path, given] of namedEntries(projects, document, "projects", faults)) {
    const { teams, ...props } = knownKeys(Object.keys(projectProps.shape), given, label("Project", path), faults);
    addTeams(add(root, Project, ["projects", path], props, label("Project", path)), teams);
  }
  for (const [name, given] of namedEntries(brains, document, "brains", faults)) {
    const construct = label("Brain", name);
    const { grants, jobs, longTasks, apis, git, pod, teams, ...props } = knownKeys(
      BRAIN_KEYS,
      given,
      construct,
      faults,
    );
    const brain = add(root, Brain, ["brains", name], props, construct);
    addEach(brain, ProjectGrant, "grants", grants, (id) => grantLabel(name, id));
    addEach(brain, BrainJob, "jobs", jobs, (id) => jobLabel(name, id));
    addEach(brain, LongTask, "longTasks", longTasks, (id) => taskLabel(name, id));
    addEach(brain, ApiGrant, "apis", apis, (id) => apiLabel(name, id));
    addEach(brain, GitGrant, "git", git, (id) => gitLabel(name, id));
    addTeams(brain, teams);
    if (pod !== undefined) add(brain, BrainPod, ["pod"], pod, podLabel(name));
  }

  const locate = (fault: Fault): Fault => {
    const location = locations.get(fault.construct);
    return location ? { ...fault, place: fault.place ?? placeOfField(location, fault.field) } : fault;
  };
  return withPlaces(locate, () => {
    const model = withEarlierFaults(faults, () => compile(install));
    refuseAny(faults);
    return { install, model, locate };
  });
}

/** Reads a declaration in YAML or JSON. More constructs can be added to the result. */
export function loadInstall(file: string): HorizonInstall {
  return readDeclaration(file).install;
}
