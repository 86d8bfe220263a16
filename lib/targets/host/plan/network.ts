import { digestOf } from "../../../model/digest";
import { SERVICE_ACCOUNTS } from "../desired/network";
import type { DesiredHost } from "../desired/types";
import type { Observed } from "../state/facts";
import type { Action } from "./actions";

export function firewallIsCurrent({ context, network }: DesiredHost, { firewall }: Observed): boolean {
  const loaded = context.facts.ledger?.firewall;
  if (network.firewall === undefined) return firewall === undefined;
  return loaded?.rules === digestOf(network.firewall) && loaded.listing === firewall;
}

export function* planNetwork(desired: DesiredHost, observed: Observed): Iterable<Action> {
  const { facts, about } = desired.context;
  const { firewall: rules, accounts } = desired.network;
  if (!firewallIsCurrent(desired, observed)) {
    yield rules === undefined
      ? { phase: "delete", about, summary: "remove the firewall's table", step: { do: "load-firewall" } }
      : { phase: "revoke", about, summary: "load the firewall's rules", step: { do: "load-firewall", rules } };
  }
  for (const user of Object.values(SERVICE_ACCOUNTS)) {
    const { name, uid, gid } = user;
    const [hasUser, hasGroup] = [facts.users.get(name)?.uid === uid, facts.groups.get(name)?.gid === gid];
    if (accounts.includes(user)) {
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
