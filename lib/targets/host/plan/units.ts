import { own } from "../../../model/collections";
import { isBelow } from "../../../model/paths";
import type { DesiredHost } from "../desired/types";
import { HOST } from "../host-paths";
import type { Observed } from "../state/facts";
import type { Action } from "./actions";

export function* planUnits(desired: DesiredHost, observed: Observed, fileActions: readonly Action[]): Iterable<Action> {
  const { facts, about } = desired.context;
  if (!facts.systemd) return;
  const recorded = facts.ledger?.units ?? {};
  const wanted = new Set(desired.units.map(({ name }) => name));

  for (const name of Object.keys(recorded).filter((one) => !wanted.has(one))) {
    const state = observed.units.get(name);
    if (state?.active || state?.enabled) {
      yield { phase: "stop", about, summary: `stop and disable ${name}`, step: { do: "stop-unit", name } };
    }
  }
  const touchesUnit = ({ step }: Action): boolean =>
    isBelow(step.do === "write-file" ? step.node.path : "path" in step ? step.path : "", HOST.units);
  // A run that died may have written a unit that systemd has not read.
  const unread = facts.ledger?.unfinished === true && Object.keys(recorded).length > 0;
  if (unread || fileActions.some(touchesUnit)) {
    yield { phase: "start", about, summary: "reload systemd", step: { do: "reload-units" } };
  }
  for (const { name, about } of desired.units.filter((unit) => !observed.units.get(unit.name)?.enabled)) {
    yield { phase: "start", about, summary: `enable ${name}`, step: { do: "enable-unit", name } };
  }
  for (const { name, about, digest } of desired.units) {
    const active = observed.units.get(name)?.active === true;
    if (active && own(recorded, name) === digest) continue;
    yield {
      phase: "start",
      about,
      summary: `${active ? "restart" : "start"} ${name}`,
      step: { do: "restart-unit", name },
    };
  }
}
