import { groupBy } from "../../model/collections";
import { type Fault, label, quoted, workLabel } from "../../model/faults";
import { type BrainModel, type JobModel, type Model, paramNames, secretNames, webhooksOf } from "../../model/model";
import { isWithin } from "../../model/paths";
import { layoutOf } from "../../posture/layout";
import { mergePosture } from "../../posture/overrides";
import { RIGHTS, WRITE } from "../../posture/rights";
import { BRAINS, HUMANS } from "../../posture/rules";
import { valueVariable } from "./image-paths";
import { checkNetworks } from "./network-support";
import type { Verdict } from "./verdict";

/** One container for all brains, a Docker container for each, or a pod for each. */
export type Housed = "shared" | "containers" | "pods";

const EVERYWHERE: Housed[] = ["shared", "containers", "pods"];
const APART: Housed[] = ["containers", "pods"];

type Row<Subject> = [
  field: string,
  used: (subject: Subject) => unknown,
  where: Housed[],
  outcome: keyof Verdict,
  problem: string,
  fix: string,
];

const BY_ENGINE = "control who may exec into it with Docker's or the cluster's own access rules";
const ON_HOSTS = "remove it, or run this on a host";

// prettier-ignore
const OF_INSTALL: Row<Model>[] = [
  ["directoryGroups", ({ directoryGroups: { brains, humans } }) => brains ?? humans, EVERYWHERE, "faults", "a container has no directory", ON_HOSTS],
  ["source", ({ source, forked }) => source ?? forked, APART, "warnings", "the rules in the fork's agents.md are in the image, and not among a brain's instructions", "repeat them in the install's instructions, as { file }"],
  ["adopt", ({ adopt }) => adopt, EVERYWHERE, "warnings", "a container has nothing to adopt", "move the work with export and import"],
  ["humans", ({ humans }) => humans.length, APART, "warnings", "humans get no accounts or folders where each brain has its own container", BY_ENGINE],
  ["sealedWorkspaces", ({ sealedWorkspaces }) => !sealedWorkspaces, APART, "warnings", "managed files are read-only mounts here in any case", "remove it"],
  ["driftCheck", ({ driftCheck }) => driftCheck, APART, "warnings", "a brain's container proves itself when it starts, and not nightly", "run horizon-iac verify on a schedule"],
  ["retirement.limit", ({ retirement }) => retirement.limit !== undefined, APART, "warnings", "nothing counts removed containers here", "review the plan; a removed brain's volume is kept"],
  ["retirement.deleteWorkOf", ({ retirement }) => retirement.deleteWorkOf.length, APART, "warnings", "we never delete a brain's volume", "delete it yourself"],
];

// prettier-ignore
const OF_MONITOR: Row<Model["monitor"]>[] = [
  ["auditReads", ({ auditReads }) => auditReads, EVERYWHERE, "warnings", "a container has no auditd", "load audit rules on the node"],
  ["brainFolders", ({ brainFolders }) => brainFolders, ["pods"], "warnings", "the admin pod mounts no workspace", "use the shared layout, or a node agent"],
  ["watch", ({ watch }) => watch.length, APART, "warnings", "the monitor sees only what the admin container mounts", "use the shared layout"],
];

// prettier-ignore
const OF_BRAIN: Row<BrainModel>[] = [
  ["directoryAccount", ({ directoryAccount }) => directoryAccount, EVERYWHERE, "faults", "a container has no directory", ON_HOSTS],
  ["egress", ({ egress }) => egress, ["shared"], "faults", "brains that share a container share its network", "use the per-brain layout"],
  ["apis", ({ apis }) => apis.length, ["shared"], "faults", "a key must stay outside the brains' container", "use the per-brain layout"],
  ["tasks", ({ tasks }) => Object.keys(tasks).length, EVERYWHERE, "faults", "a container cannot make a log append-only", ON_HOSTS],
  ["operators", ({ operators }) => operators.length, EVERYWHERE, "warnings", "a container has no sudo rules", BY_ENGINE],
  ["sshKeys", ({ sshKeys }) => sshKeys.length, EVERYWHERE, "warnings", "a container runs no sshd", "use horizon-iac shell"],
  ["protect", ({ protect }) => protect, APART, "warnings", "nothing refuses to remove its container", "review the plan; its volume is kept"],
  ["renamedFrom", ({ renamedFrom }) => renamedFrom, APART, "warnings", "the work stays in the volume of the former name", "export it before the rename, and import it after"],
];

// prettier-ignore
const OF_JOB: Row<JobModel>[] = [
  ["task", ({ task }) => task, ["shared"], "faults", "the shared layout keeps no long task", "use the per-brain layout"],
  ["timeout", ({ task }) => task, ["containers"], "warnings", "its clock is in the brain's container, where the brain can reach it", "for a limit that holds against the brain, run it on a host or in a pod"],
  ["resources", ({ resources: { memory, cpus, tasks } }) => memory !== "4G" || cpus !== undefined || tasks !== 1024, ["shared", "containers"], "warnings", "jobs share their container's limits", "give the job a brain of its own, or run it in a pod or on a host"],
  ["resources.tasks", ({ resources }) => resources.tasks !== 1024, ["pods"], "warnings", "Kubernetes limits processes for each node's pods alike", "set the kubelet's podPidsLimit"],
  ["secrets", ({ secrets }) => Object.keys(secrets).length, ["containers"], "warnings", "the brain can read them between runs too", "give the job a brain of its own"],
  ["notify", (job) => webhooksOf(job).some((webhook) => typeof webhook === "object" && "secret" in webhook), APART, "warnings", "the result is posted from the brain's container, so the brain can read the URL", "use a webhook that only this brain has"],
];

/** Names each feature that containers of this kind cannot enforce. */
export function checkSupport(model: Model, housed: Housed): Verdict {
  const verdict: Verdict = { faults: [], warnings: [] };
  const judge = <Subject>(construct: string, subject: Subject, rows: Row<Subject>[]): void => {
    for (const [field, used, where, outcome, problem, fix] of rows) {
      if (where.includes(housed) && used(subject)) verdict[outcome].push({ construct, field, problem, fix });
    }
  };
  judge(label("HorizonInstall", model.id), model, OF_INSTALL);
  judge(label("MonitorService", model.monitor.id), model.monitor, OF_MONITOR);
  for (const brain of model.brains) {
    judge(label("Brain", brain.name), brain, OF_BRAIN);
    for (const job of brain.jobs) judge(workLabel(brain.name, job), job, OF_JOB);
  }
  verdict.faults.push(...checkVariables(model), ...(housed === "shared" ? [] : checkRules(model)));
  for (const { id, owner } of housed === "shared" ? [] : model.projects) {
    if (owner === undefined || owner === "root") continue;
    verdict.warnings.push({
      construct: label("Project", id),
      field: "owner",
      problem: "humans have no accounts here",
      fix: "remove it",
    });
  }
  const ofNetworks = checkNetworks(housed === "shared" ? [] : model.brains, housed === "pods");
  verdict.faults.push(...ofNetworks.faults);
  verdict.warnings.push(...ofNetworks.warnings);
  return verdict;
}

function* checkVariables(model: Model): Iterable<Fault> {
  for (const [kind, names] of [
    ["PARAM", paramNames(model)],
    ["SECRET", secretNames(model)],
  ] as const) {
    for (const [variable, alike] of groupBy(names, (name) => valueVariable(kind, name))) {
      if (alike.length === 1) continue;
      const problem = `${alike.map(quoted).join(" and ")} would both travel as ${variable}`;
      yield {
        construct: label("HorizonInstall", model.id),
        field: `${kind.toLowerCase()}s`,
        problem,
        fix: "rename one",
      };
    }
  }
}

/** All brains share one read-only image, so a rule can only change what all of them may read. */
function* checkRules(model: Model): Iterable<Fault> {
  const layout = layoutOf(model.root);
  const inLayer = (path: string): boolean =>
    isWithin(path, layout.system) && !layout.privileged.some((folder) => isWithin(path, folder));
  const declared = new Set(model.posture.rules.map(({ name }) => name));
  for (const { name, principal, rights, paths } of mergePosture(model).rules.filter((rule) =>
    declared.has(rule.name),
  )) {
    const fits = principal === BRAINS && !(RIGHTS[rights] & WRITE) && (RIGHTS[rights] === 0 || paths.every(inLayer));
    if (fits || principal === HUMANS) continue;
    yield {
      construct: label("Posture rule", name),
      field: "rights",
      problem: "where each brain has its own container, a rule can only set what all brains may read of horizon_system",
      fix: "use a ProjectGrant, or the shared layout",
    };
  }
}
