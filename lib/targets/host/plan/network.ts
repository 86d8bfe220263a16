import { digestOf } from "../../../core/text";
import { NETWORK } from "../../paths";
import type { DesiredHost } from "../desired/types";
import type { Observed } from "../state/facts";
import type { Action } from "./actions";

/** Which of the two tables hold the declared rules. `Observed.firewall` has a digest for each. */
function currentTables(
  { context, network }: DesiredHost,
  { firewall }: Pick<Observed, "firewall">,
): Record<"ordinary" | "guard", boolean> {
  if (network.firewall === undefined) return { ordinary: firewall === undefined, guard: firewall === undefined };
  const loaded = context.facts.ledger?.firewall;
  const [ordinary, guard] = firewall?.split(" ") ?? [];
  const holds = (listing?: string): boolean =>
    loaded?.rules === digestOf(network.firewall ?? "") && loaded.listing === listing;
  return { ordinary: holds(ordinary), guard: holds(guard) };
}

/** Whether the declared limits are in force. A packet must pass both tables, so either is enough. */
export function firewallIsCurrent(desired: DesiredHost, observed: Pick<Observed, "firewall">): boolean {
  const { ordinary, guard } = currentTables(desired, observed);
  return ordinary || guard;
}

/** Reloads come after the files are written and before any unit starts, so a failed start cannot block a revocation. */
function* planReloads(desired: DesiredHost, observed: Observed): Iterable<Action> {
  const { facts, about } = desired.context;
  // `planUnits` restarts every other unit.
  const keepsRunning = (unit: string): boolean =>
    observed.units.get(unit)?.active === true &&
    desired.units.some(({ name, digest }) => name === unit && digest === facts.ledger?.units[unit]);
  if (keepsRunning(NETWORK.firewallUnit) && !currentTables(desired, observed).guard)
    yield { phase: "fill", about, summary: `reload ${NETWORK.firewallUnit}`, step: { do: "reload-guard" } };

  const running = desired.network.servers.filter(({ unit }) => keepsRunning(unit));
  for (const { unit, path, config, digest, terms } of running) {
    const before = facts.ledger?.proxies?.[unit];
    if (!before) {
      // With no record, we cannot tell which connections are still allowed.
      yield { phase: "fill", about, summary: `restart ${unit}`, step: { do: "restart-units", names: [unit] } };
      continue;
    }
    const hasLost = ([port, former]: [string, string[]]): boolean => {
      const kept = new Set(terms[port]);
      return !(port in terms) || former.some((term) => !kept.has(term));
    };
    const closing = Object.entries(before.terms)
      .filter(hasLost)
      .map(([port]) => Number(port));
    // The firewall already blocks these ports, so their connections can end before any file is written.
    const gone = closing.filter((port) => !(port in terms));
    if (gone.length > 0) {
      const summary = `end the connections to port ${gone.join(", ")}`;
      yield { phase: "revoke", about, summary, step: { do: "end-connections", ports: gone } };
    }
    const isEdited = observed.inodes.get(path)?.digest !== digestOf(config);
    if (before.digest === digest && closing.length === 0 && !isEdited) continue;
    const narrowed = closing.filter((port) => port in terms);
    const ending = narrowed.length > 0 ? `, and end the connections to port ${narrowed.join(", ")}` : "";
    const step = { do: "reload-proxy", unit, ports: Object.keys(terms).map(Number), closing } as const;
    yield { phase: "fill", about, summary: `reload ${unit}${ending}`, step };
  }
}

export function* planNetwork(desired: DesiredHost, observed: Observed): Iterable<Action> {
  const { facts, about } = desired.context;
  const { firewall: rules, serviceAccounts, brains } = desired.network;
  if (!currentTables(desired, observed).ordinary) {
    yield rules === undefined
      ? { phase: "delete", about, summary: "remove the firewall's table", step: { do: "load-firewall" } }
      : { phase: "revoke", about, summary: "load the firewall's rules", step: { do: "load-firewall", rules } };
  }
  yield* planReloads(desired, observed);
  for (const user of Object.values(serviceAccounts)) {
    const { name, uid, gid } = user;
    const [hasUser, hasGroup] = [facts.users.get(name)?.uid === uid, facts.groups.get(name)?.gid === gid];
    if (brains.size > 0) {
      if (!hasGroup)
        yield { phase: "enroll", about, summary: `create the group ${name}`, step: { do: "create-group", name, gid } };
      if (!hasUser)
        yield { phase: "enroll", about, summary: `create the account ${name}`, step: { do: "create-user", user } };
    } else {
      if (hasUser)
        yield { phase: "delete", about, summary: `delete the account ${name}`, step: { do: "delete-user", name } };
      if (hasGroup)
        yield { phase: "delete", about, summary: `delete the group ${name}`, step: { do: "delete-group", name } };
    }
  }
}
