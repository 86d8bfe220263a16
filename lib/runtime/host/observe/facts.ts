import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { own, remembering } from "../../../core/collections";
import { isHorizonError, label, refuse } from "../../../core/faults";
import { type Layout, layoutOf } from "../../../core/layout";
import { LIMITS } from "../../../core/limits";
import { isWithin } from "../../../core/paths";
import { idsOf, namedPrincipals, uidOfBrain } from "../../../features/access/accounts";
import { parseOverrideFile } from "../../../features/access/override-file";
import type { RuleOverride } from "../../../features/access/schema";
import type { LayerFile } from "../../../features/workspace/base-layer";
import { requiredPackages } from "../../../features/workspace/software";
import type { Model } from "../../../model/model";
import { IMAGE } from "../../../targets/container/image-paths";
import { decodeFiles } from "../../../targets/container/layer";
import type { Context } from "../../../targets/host/desired/types";
import { mayHaveUpstreamMonitor } from "../../../targets/host/plan/upstream";
import type { Facts } from "../../../targets/host/state/facts";
import type { CheckoutRecord, Ledger } from "../../../targets/host/state/ledger";
import { HOST, NETWORK } from "../../../targets/paths";
import { observeAccounts } from "../../linux/accounts";
import { listPath, readPath, statPath } from "../../linux/descriptors";
import { listeningPorts } from "../../linux/firewall";
import { mountOf, unmountedDisks } from "../../linux/mounts";
import { programsInUse } from "../../linux/programs-in-use";
import { readQuotas } from "../../linux/quotas";
import { Remote, type RemoteProps } from "../../linux/remote";
import { installedAmong } from "../../linux/software";
import { runsSystemd } from "../../linux/systemd";
import { formerCommits, holdsCommit, readFork } from "./fork";
import { hasUpstreamCron, upstreamMonitors } from "./upstream-jobs";

const LARGEST_OVERRIDE_FILE = 1024 * 1024;

/** The names and numbers of all accounts and groups that a run may meet. */
export function accountKeys(model: Model, ledger: Ledger | undefined, overrides: readonly RuleOverride[]): string[] {
  return [
    ...[
      "brains",
      "horizon_humans",
      `${idsOf(model).brains}`,
      `${idsOf(model).humans}`,
      ...Object.values(model.directoryGroups),
    ],
    ...model.humans,
    ...model.brains.flatMap((brain) => [brain.name, `${uidOfBrain(brain)}`, ...(brain.directoryAccount?.groups ?? [])]),
    ...(ledger?.brains ?? []).flatMap(({ names, uid }) => [...names, `${uid}`]),
    ...namedPrincipals(model, overrides),
  ];
}

/** Observes everything except the git servers. */
export function observeFacts(model: Model, ledger: Ledger | undefined, destroy: boolean): Facts {
  const overrides = destroy ? [] : readOverrides(layoutOf(model.root));
  let unmounted: string[] | undefined;
  let listening: Set<number> | undefined;
  // Most of the paths that we look for are missing, and a failed call costs Node ten times a good one.
  const mayHold = (folder: string): boolean =>
    folder === "/" || folder.length > LIMITS.pathBytes || stat(folder)?.type === "folder";
  const stat: Facts["stat"] = remembering((path) => (mayHold(posix.dirname(path)) ? statPath(path) : undefined));
  return {
    now: new Date(),
    operator: process.env.SUDO_USER ?? "root",
    ledger,
    ...observeAccounts(accountKeys(model, ledger, overrides)),
    systemd: runsSystemd(),
    listening: () => (listening ??= listeningPorts()),
    tokenSeed: readPath(NETWORK.seed, 4096)?.toString() || randomUUID() + randomUUID(),
    packages: installedAmong([...requiredPackages(model), ...(ledger?.packages ?? [])]),
    programsInUse,
    image: statPath(IMAGE.layer) && { files: decodeFiles(readFileSync(IMAGE.layer, "utf8")) },
    installedRoot: readPath(HOST.pointer, 4096)?.toString(),
    overrides,
    commits: new Map(),
    upstreamCron: model.adopt && !destroy && hasUpstreamCron(),
    upstreamMonitor: !destroy && mayHaveUpstreamMonitor(model) && upstreamMonitors(layoutOf(model.root)).length > 0,
    stat,
    isUnmounted: (path) => (unmounted ??= unmountedDisks()).some((disk) => isWithin(path, disk)),
    mountOf,
    quotasOn: readQuotas,
    read: (path) =>
      mayHold(posix.dirname(path)) ? readPath(path, LARGEST_OVERRIDE_FILE)?.toString("latin1") : undefined,
    list: remembering((path) => (mayHold(path) ? listPath(path) : [])),
  };
}

function readOverrides({ overrideFile }: Layout): RuleOverride[] {
  const stat = statPath(overrideFile);
  if (!stat) return [];
  const content = readPath(overrideFile, LARGEST_OVERRIDE_FILE);
  if (content && stat.uid === 0 && !(stat.mode & 0o002)) return parseOverrideFile(overrideFile, content);
  const problem = "is not a regular file of at most 1 MB that only root can write";
  const fix = "check what it says, and save it as root";
  return refuse("host-state", { construct: label("Override file", overrideFile), field: "file", problem, fix });
}

/** The repositories of a declaration, by the path that each fills. */
export function declaredRemotes({ model, request, about }: Context): Map<string, Remote> {
  const remote = (about: string, props: RemoteProps): Remote => new Remote(about, props, request.values.secrets);
  return new Map([
    ...model.projects.flatMap(({ git, ...rest }) =>
      git ? [[rest.path, remote(label("Project", rest.id), { git, ...rest })] as const] : [],
    ),
    ...(model.source ? [[model.root, remote(about, model.source)] as const] : []),
  ]);
}

/** Asks the git servers where the refs point. With `pinned`, a ref stays where the last apply found it. */
export function observeGit(
  context: Context,
  remotes: ReadonlyMap<string, Remote>,
  pinned: boolean,
  forkCommit?: string,
): Pick<Facts, "commits" | "fork"> {
  const { model, layout, facts, notices, about } = context;
  const resolveCommit = (
    remote: Remote,
    props: Partial<RemoteProps>,
    record: CheckoutRecord | undefined,
    stays = pinned,
  ): string => {
    const known = record && record.git === props.git && record.ref === props.ref ? record.commit : undefined;
    if (known !== undefined && stays) return known;
    try {
      return remote.resolve();
    } catch (error) {
      // A git server that is down, or a branch that was merged and deleted, must not hold up a revocation.
      if (known === undefined || !isHorizonError(error) || !error.faults[0]) throw error;
      notices.push(`${error.faults[0].construct}: ${error.faults[0].problem}, so it stays at ${known.slice(0, 12)}.`);
      return known;
    }
  };

  const commits = new Map<string, string>();
  for (const project of model.projects) {
    const remote = remotes.get(project.path);
    const record = own(facts.ledger?.checkouts ?? {}, project.path);
    if (remote && (record || !pinned)) commits.set(project.path, resolveCommit(remote, project, record));
  }
  const remote = remotes.get(model.root);
  if (!remote || !model.source) return { commits };
  // Only a sync moves a synced fork, or an apply would bring back a commit that it refused.
  const commit = forkCommit ?? resolveCommit(remote, model.source, facts.ledger?.source, pinned || !!model.source.sync);
  const stored =
    forkCommit === undefined &&
    facts.ledger?.source?.commit === commit &&
    facts.stat(layout.git)?.uid === 0 &&
    holdsCommit(layout.git, commit);
  const gitFolder = stored ? layout.git : `${remote.download(commit)}/.git`;
  // A brain can fill /tmp, and must not hold up a revocation that way.
  const filesAt = (one: string): LayerFile[] => readFork(about, gitFolder, one, "/run");
  const former = model.adopt && !facts.ledger?.source ? formerCommits(layout.git, model.source.ref) : [];
  const formerFiles = former.filter((one) => one !== commit && holdsCommit(gitFolder, one)).flatMap(filesAt);
  return { commits, fork: { commit, stored, files: filesAt(commit), formerFiles } };
}
