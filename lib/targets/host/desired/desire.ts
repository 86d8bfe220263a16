import { type Fault, label, refuseAny } from "../../../model/faults";
import type { Model } from "../../../model/model";
import { isWithin } from "../../../model/paths";
import { layoutOf } from "../../../posture/layout";
import { mergePosture } from "../../../posture/overrides";
import { WRITE } from "../../../posture/rights";
import type { Facts, Request } from "../state/facts";
import { plain, ROOT, type Who } from "../state/permissions";
import type { AccessTable } from "./access-table";
import { accessTableOf } from "./entries";
import { addHostFiles } from "./host-files";
import { resolveIdentities } from "./identities";
import { addInstallTree } from "./install-tree";
import { addKits, localTextsOf } from "./kits";
import { addLogins, addSchedulerBans } from "./logins";
import { resolveNetwork } from "./network";
import { NodeSet } from "./node-set";
import { Owners } from "./owners";
import { addProjectFolders, checkRulePaths } from "./project-folders";
import { regionRecordsOf, regionsOf } from "./regions";
import { addServices } from "./services";
import { addTasks } from "./tasks";
import type { Claim, Context, DesiredHost, Identities, Unit } from "./types";
import { addWorkspace } from "./workspaces";

/** To destroy is to converge on a declaration of nothing. */
export function emptied(model: Model): Model {
  const { source, driftCheck, ...rest } = model;
  return {
    ...rest,
    humans: [],
    brains: [],
    projects: [],
    harnesses: {},
    policies: {},
    directoryGroups: {},
    posture: { rules: [], acknowledge: [] },
  };
}

export function contextOf(model: Model, facts: Facts, request: Request): Context {
  const about = label("HorizonInstall", model.id);
  return { model, facts, request, about, layout: layoutOf(model.root), faults: [], notices: [] };
}

/** What a host should be like. Throws every reason why this host cannot become that. */
export function desire(context: Context): DesiredHost {
  const { model, facts, request, about, faults } = context;
  const posture = request.destroy ? { rules: [], faults: [] as Fault[] } : mergePosture(model, facts.overrides);
  const { rules } = posture;
  faults.push(...posture.faults);

  const identities = resolveIdentities(context);
  const owners = new Owners(context, identities);
  const table = accessTableOf(context, identities, rules, owners);
  const nodeSet = new NodeSet(model.root, table);
  const network = resolveNetwork(context, identities);
  let units: Unit[] = [];
  let claims: Claim[] = [];
  if (request.destroy) {
    // The files stay. Closing the root makes every entry below it inert, whoever gets those gids next.
    nodeSet.add({ type: "folder", path: model.root, about, permissions: plain(ROOT, 0o700) });
  } else {
    addInstallTree(context, identities, rules, nodeSet);
    addProjectFolders(context, identities, owners, nodeSet);
    const local = localTextsOf(context);
    for (const brain of identities.brains) addWorkspace(context, identities, brain, local, nodeSet);
    addKits(context, identities, local, nodeSet);
    claims = addTasks(context, identities, nodeSet);
    addHostFiles(context, identities, network, nodeSet);
    units = addServices(context, identities, network, nodeSet);
    if (!facts.image) addLogins(context, identities, nodeSet);
  }
  addSchedulerBans(context, nodeSet);
  const nodes = nodeSet.complete();
  checkRulePaths(context, rules, nodes);
  refuseAny(faults);

  const inputs = { context, identities, table, owners, rules, nodes };
  const regionRecords = regionRecordsOf(inputs);
  return {
    ...identities,
    context,
    nodes,
    units,
    network,
    claims,
    regionRecords,
    regions: regionsOf(inputs, regionRecords),
    checkouts: model.projects.flatMap(({ git, ...project }) =>
      git === undefined ? [] : [{ project: { ...project, git }, owner: owners.of(project.path) }],
    ),
    writersOf: (path) => writersOf(path, table, owners),
    explain: (path, principals) => {
      const held = table.on(path);
      return principals.map((who) => held.get(who)?.about).find((cause) => cause !== undefined);
    },
    nameOf: namer(facts, identities),
  };
}

function writersOf(path: string, table: AccessTable, owners: Owners): Who[] {
  const inside = table.paths().filter((one) => isWithin(one, path));
  const entries = [...table.below(path).values(), ...inside.flatMap((one) => table.at(one))];
  const writers: Who[] = [
    `u:${owners.of(path).uid}`,
    ...entries.filter(({ rights }) => rights & WRITE).map(({ who }) => who),
  ];
  return writers.filter((who) => who !== "u:0");
}

function namer({ users, groups }: Facts, identities: Identities): (who: Who) => string {
  const names = new Map<Who, string>();
  const brains = identities.brains.filter((brain) => !brain.record.directory);
  for (const { uid, name } of [...users.values(), ...brains]) names.set(`u:${uid}`, `u:${name}`);
  for (const { gid, name } of [...groups.values(), ...brains, ...Object.values(identities.groups)]) {
    names.set(`g:${gid}`, `g:${name}`);
  }
  return (who) => names.get(who) ?? who;
}
