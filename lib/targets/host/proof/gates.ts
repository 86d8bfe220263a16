import { label } from "../../../core/faults";
import type { Finding } from "../../../core/report";
import { digestOf } from "../../../core/text";
import { mergePosture } from "../../../features/access/overrides";
import { harnessOf } from "../../../features/harnesses/registry";
import { gateViolations } from "../../../features/policy/gates";
import { resolveStorePath } from "../../../features/policy/graph";
import { isVerdict, policiesForBrain } from "../../../features/policy/policies";
import type { Gate } from "../../../features/policy/schema";
import type { BrainModel } from "../../../model/model";
import { HOST, kitPath, NETWORK } from "../../paths";
import { proxyConfig, squidIndex } from "../desired/network";
import type { AccessCheck, Context, DesiredHost, HostBrain } from "../desired/types";
import { firewallIsCurrent } from "../plan/network";
import type { Observed } from "../state/facts";

/** The accesses that gates forbid each brain, even on paths that no grant or rule names. */
export function gateChecks({ model, facts }: Context, brains: readonly HostBrain[]): AccessCheck[] {
  const projects = model.projects.map(({ path }) => path);
  return brains.flatMap(({ name: brain, model: own }) =>
    policiesForBrain(model, own).flatMap(({ id, gate }) => {
      const refused = (paths: readonly string[], accesses: readonly AccessCheck["access"][]): AccessCheck[] =>
        paths.flatMap((path) => {
          const [about, folder] = [label("Policy", id), facts.stat(path)?.type !== "file"];
          return accesses.map((access) => ({ brain, about, path, folder, access, allowed: false }));
        });
      if (gate === "no-write-grant")
        return refused([...new Set([...projects, ...own.grants.map(({ path }) => path)])], ["write"]);
      const places = typeof gate === "object" && "cannotReach" in gate ? gate.cannotReach : [];
      const paths = places.map((place) => resolveStorePath(model, place));
      return refused(paths, ["read", "write"]);
    }),
  );
}

function enforcingFiles({ network }: DesiredHost, model: BrainModel, gate: Gate): string[] {
  const brain = model.name;
  if (isVerdict(gate)) return (harnessOf(model).permissionFiles ?? []).map((name) => `${kitPath(brain)}/${name}`);
  if (gate === "no-secrets") return [`${HOST.environments}/${brain}.sh`];
  const { proxy, gateways = [] } =
    (typeof gate === "object" && "reachesOnly" in gate && network.brains.get(brain)) || {};
  return [...(proxy ? [proxyConfig(squidIndex(proxy.port))] : []), ...(gateways.length > 0 ? [NETWORK.gateway] : [])];
}

/** Finds gates that the host's own posture rules breach, and gates whose files or firewall rules were changed. */
export function* gateFindings(
  desired: DesiredHost,
  observed: Pick<Observed, "inodes" | "firewall">,
): Iterable<Finding> {
  const { model, facts } = desired.context;
  if (Object.keys(model.policies).length === 0) return;
  const { rules } = mergePosture(model, facts.overrides);
  for (const { name: who, model: brain } of desired.brains) {
    for (const { id, gate } of policiesForBrain(model, brain)) {
      if (gate === undefined) continue;
      const finding = (path: string, seen: string): Finding => ({
        who,
        path,
        access: "gate",
        expected: "as declared",
        seen,
        declaration: label("Policy", id),
      });
      for (const breach of gateViolations(model, brain, gate, rules)) yield finding("-", breach);
      for (const path of enforcingFiles(desired, brain, gate)) {
        const [node, found] = [desired.nodes.get(path), observed.inodes.get(path)];
        if (node?.type === "file" && found?.digest !== digestOf(node.content))
          yield finding(path, found ? "different" : "missing");
      }
      if (typeof gate === "object" && "reachesOnly" in gate && !firewallIsCurrent(desired, observed))
        yield finding(NETWORK.table, "different");
    }
  }
}
