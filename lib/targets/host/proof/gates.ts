import { digestOf } from "../../../model/digest";
import { label } from "../../../model/faults";
import { breachesOf } from "../../../policy/gates";
import { pathOf } from "../../../policy/graph";
import type { Gate } from "../../../model/policy-schema";
import { policiesOn } from "../../../policy/tiers";
import { isVerdict } from "../../../policy/verdicts";
import { mergePosture } from "../../../posture/overrides";
import { CLAUDE_GATE_FILES } from "../../../workspace/harnesses/claude-code";
import { proxyConfig, squidOf } from "../desired/network";
import type { Claim, Context, DesiredHost, HostBrain } from "../desired/types";
import { HOST, kitOf, NETWORK } from "../host-paths";
import { firewallIsCurrent } from "../plan/network";
import type { Finding } from "../report";
import type { Observed } from "../state/facts";

/** What each brain must be refused for its gates to hold, even where no grant or rule has a say. */
export function gateClaims({ model, facts }: Context, brains: readonly HostBrain[]): Claim[] {
  const projects = model.projects.map(({ path }) => path);
  return brains.flatMap(({ name: brain, model: own }) =>
    policiesOn(model, own).flatMap(({ id, gate }) => {
      const refused = (paths: readonly string[], accesses: readonly Claim["access"][]): Claim[] =>
        paths.flatMap((path) =>
          accesses.map((access) => ({
            brain,
            about: label("Policy", id),
            path,
            folder: facts.stat(path)?.type !== "file",
            access,
            allowed: false,
          })),
        );
      if (gate === "no-write-grant")
        return refused([...new Set([...projects, ...own.grants.map(({ path }) => path)])], ["write"]);
      return typeof gate === "object" && "cannotReach" in gate
        ? refused(
            gate.cannotReach.map((place) => pathOf(model, place)),
            ["read", "write"],
          )
        : [];
    }),
  );
}

function filesOf({ network }: DesiredHost, brain: string, gate: Gate): string[] {
  if (isVerdict(gate)) return CLAUDE_GATE_FILES.map((name) => `${kitOf(brain)}/${name}`);
  if (gate === "no-secrets") return [`${HOST.environments}/${brain}.sh`];
  const { proxy, gateways = [] } =
    (typeof gate === "object" && "reachesOnly" in gate && network.brains.get(brain)) || {};
  return [...(proxy ? [proxyConfig(squidOf(proxy.port))] : []), ...(gateways.length > 0 ? [NETWORK.gateway] : [])];
}

/** The gates that the host's own posture rules open, and with `observed` those whose mechanism is missing or edited. */
export function* gateFindings(desired: DesiredHost, observed: Observed | undefined): Iterable<Finding> {
  const { model, facts } = desired.context;
  if (Object.keys(model.policies).length === 0) return;
  const { rules } = mergePosture(model, facts.overrides);
  for (const { name: who, model: brain } of desired.brains) {
    for (const { id, gate } of policiesOn(model, brain)) {
      if (gate === undefined) continue;
      const finding = (path: string, seen: string): Finding => ({
        who,
        path,
        access: "gate",
        expected: "as declared",
        seen,
        declaration: label("Policy", id),
      });
      for (const breach of breachesOf(model, brain, gate, rules)) yield finding("-", breach);
      if (!observed) continue;
      for (const path of filesOf(desired, who, gate)) {
        const [node, found] = [desired.nodes.get(path), observed.inodes.get(path)];
        if (node?.type === "file" && found?.digest !== digestOf(node.content))
          yield finding(path, found ? "different" : "missing");
      }
      if (typeof gate === "object" && "reachesOnly" in gate && !firewallIsCurrent(desired, observed))
        yield finding(NETWORK.table, "different");
    }
  }
}
