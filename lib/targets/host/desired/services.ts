import { taskDigest, keptPath } from "../../../long-tasks/protocol";
import { own, unique } from "../../../model/collections";
import { digestOf } from "../../../model/digest";
import { label, quoted, workLabel } from "../../../model/faults";
import { type JobModel, secretUsesOf, webhooksOf } from "../../../model/model";
import { ancestorsOf, isWithin } from "../../../model/paths";
import { resolveWebhook } from "../../../model/values";
import { isWebhook } from "../../../model/urls";
import { ownLogFolders, stateFolderOf } from "../../../posture/layout";
import { kitFiles } from "../../../workspace/kit";
import { HOST, jobUnit, keeperUnit, kitOf, launcherOf, MONITOR_UNIT } from "../host-paths";
import { renderLauncher } from "../render/launcher";
import { auditRules, shipperConfigs } from "../render/shippers";
import { dailyUnits, jobService, jobTimer, keeperService, monitorService } from "../render/units";
import { environmentOf } from "./host-files";
import { addNetworkServices } from "./network-services";
import type { NodeSet } from "./node-set";
import type { AddUnit, Context, HostBrain, HostNetwork, Identities, Unit } from "./types";

/** The monitor, the daily upkeep and the brains' jobs. */
export function addServices(context: Context, identities: Identities, network: HostNetwork, nodes: NodeSet): Unit[] {
  const { model, layout, facts, about } = context;
  for (const path of ownLogFolders(layout.logs)) nodes.folder(about, path);
  if (!facts.systemd && !facts.image) return withoutSystemd(context);
  addLaunchers(context, identities, nodes);
  if (facts.image) return [];

  const units: Unit[] = [];
  const add: AddUnit = (about, name, text, restartsOn, reloads) => {
    nodes.systemFile(about, `${HOST.units}/${name}`, text);
    units.push({ name, about, reloads, digest: restartsOn && digestOf(JSON.stringify([text, ...restartsOn])) });
  };
  const daily = (about: string, name: string, command: string, description: string, at: string): void => {
    const [service, timer] = dailyUnits(name, command, description, at, model.root);
    nodes.systemFile(about, `${HOST.units}/horizon_aios_${name}.service`, service);
    add(about, `horizon_aios_${name}.timer`, timer, []);
  };
  if (model.driftCheck) daily(about, "drift", "nightly", "drift check", model.driftCheck.at);
  if (model.monitor.enabled) {
    const monitor = label("MonitorService", model.monitor.id);
    const { watch, brainFolders } = model.monitor;
    checkWatched(context, monitor);
    add(monitor, MONITOR_UNIT, monitorService(layout), [watch, brainFolders, digestOf(context.request.program)]);
    daily(monitor, "retention", "prune", "log retention", "04:00");
    addShippers(context, identities, monitor, nodes);
  }

  checkDashboards(context);
  addNetworkServices(context, network, nodes, add);
  for (const brain of identities.brains)
    for (const job of brain.model.jobs) addJobUnits(context, network, brain, job, add);
  return units;
}

function addLaunchers(context: Context, { brains }: Identities, nodes: NodeSet): void {
  nodes.systemFolder(context.about, HOST.launchers, 0o711);
  for (const brain of brains) {
    checkSecretSizes(context, brain);
    nodes.fileOfAccount(brain, launcherOf(brain.name), renderLauncher(context.model, brain.model));
    for (const job of brain.model.jobs) {
      const about = workLabel(brain.name, job);
      checkWebhooks(context, about, job);
      nodes.fileOfAccount(
        { ...brain, about },
        launcherOf(brain.name, job.name),
        renderLauncher(context.model, brain.model, job),
      );
    }
  }
}

function checkWebhooks({ request, faults }: Context, construct: string, job: JobModel): void {
  if (webhooksOf(job).every((webhook) => isWebhook(resolveWebhook(webhook, request.values)))) return;
  faults.push({
    construct,
    field: "notify",
    problem: "the binding's value is not an http or https URL",
    fix: "give the whole URL",
  });
}

function withoutSystemd({ model, about, faults, notices }: Context): Unit[] {
  const problem = "this host does not run systemd";
  if (model.driftCheck) faults.push({ construct: about, field: "driftCheck", problem, fix: "remove it" });
  for (const { name, jobs } of model.brains) {
    for (const job of jobs)
      faults.push({ construct: workLabel(name, job), field: "host", problem, fix: "remove the job" });
  }
  if (model.monitor.enabled) notices.push(`The monitor does not run: ${problem}.`);
  return [];
}

function checkDashboards({ model, faults }: Context): void {
  const holders = new Map<number, string>();
  for (const { name, jobs } of model.brains) {
    for (const job of jobs) {
      const [port, construct] = [job.task?.dashboard?.port, workLabel(name, job)];
      if (port === undefined) continue;
      const holder = holders.get(port);
      if (holder)
        faults.push({
          construct,
          field: "dashboard.port",
          problem: `${port} is taken by ${holder}`,
          fix: "give each its own",
        });
      holders.set(port, construct);
    }
  }
}

function checkWatched({ model, facts, faults }: Context, construct: string): void {
  for (const path of model.monitor.watch.filter((one) => !isWithin(one, model.root))) {
    const obstacle = [...ancestorsOf(path), path].find((one) => (facts.stat(one)?.type ?? "folder") !== "folder");
    if (obstacle === undefined) continue;
    const problem = `${quoted(obstacle)} is not a folder, and the monitor follows no link`;
    faults.push({ construct, field: "watch", problem, fix: "name a folder by its real path" });
  }
}

/** Linux refuses to start a program with a longer variable. */
const LARGEST_VARIABLE = 128 * 1024 - 512;

function checkSecretSizes({ request, faults }: Context, { about, model }: HostBrain): void {
  const uses = [undefined, ...model.jobs]
    .flatMap((job) => secretUsesOf(model, job))
    .filter(({ as }) => as === "variable");
  for (const secret of unique(uses.map((use) => use.secret))) {
    if (Buffer.byteLength(own(request.values.secrets, secret) ?? "") <= LARGEST_VARIABLE) continue;
    faults.push({
      construct: about,
      field: "secrets",
      problem: `${quoted(secret)} is too large for a variable`,
      fix: 'pass it with as: "file"',
    });
  }
}

function addShippers(
  { model, layout, facts, faults }: Context,
  { brains }: Identities,
  about: string,
  nodes: NodeSet,
): void {
  nodes.link(about, HOST.logs, layout.logs);
  nodes.systemFolder(about, HOST.shippers, 0o755);
  for (const [name, text] of Object.entries(shipperConfigs()))
    nodes.systemFile(about, `${HOST.shippers}/${name}`, text);
  if (!model.monitor.auditReads) return;
  if (!facts.stat("/etc/audit/rules.d")) {
    faults.push({ construct: about, field: "auditReads", problem: "this host has no auditd", fix: "install it first" });
  }
  nodes.systemFile(
    about,
    HOST.auditRules,
    auditRules(
      model.root,
      brains.map(({ uid }) => uid),
    ),
    0o640,
  );
}

function addJobUnits(context: Context, network: HostNetwork, brain: HostBrain, job: JobModel, add: AddUnit): void {
  const { model, facts, request, faults } = context;
  const about = workLabel(brain.name, job);
  const { values } = request;
  if (job.timeZone !== undefined && !facts.stat(`/usr/share/zoneinfo/${job.timeZone}`)) {
    faults.push({
      construct: about,
      field: "timeZone",
      problem: `the host knows no ${quoted(job.timeZone)}`,
      fix: "install tzdata there, or use a name that `timedatectl list-timezones` prints",
    });
  }

  const launcher = renderLauncher(model, brain.model, job);
  const name = jobUnit(brain.name, job.name);
  const secrets = secretUsesOf(brain.model, job).map(({ secret }) => own(values.secrets, secret));
  const kit = kitOf(brain.name);
  const inputs = (): unknown[] => [
    ...[launcher, environmentOf(context, network, brain), secrets],
    // A harness that keeps running would keep a revoked tool.
    job.prompt && kitFiles(model, brain.model, kit),
  ];
  const service = jobService(model.root, brain.model, job, network.brains.get(brain.name)?.units ?? []);
  add(about, `${name}.service`, service, job.timing.restarts ? inputs() : undefined);
  if (job.task) {
    const keeper = keeperService(model.root, brain.name, job.name);
    add(about, keeperUnit(brain.name, job.name), keeper, [...inputs(), service, job.notify, job.task.dashboard]);
    if (facts.read(keptPath(stateFolderOf(model.root), brain.name, job.name))?.includes(taskDigest(job.task)) === false)
      context.notices.push(`${about} keeps the task that it started with. To run the changed one, give it a new name.`);
  }
  if (job.timing.calendar.length > 0) add(about, `${name}.timer`, jobTimer(brain.model, job), []);
}
