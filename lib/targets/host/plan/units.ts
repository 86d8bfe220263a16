import { own } from "../../../model/collections";
import { isWithin } from "../../../model/paths";
import type { DesiredHost, Unit } from "../desired/types";
import { HOST, launcherOf, MONITOR_UNIT, sessionUnits } from "../host-paths";
import type { Observed } from "../state/facts";
import { type Action, type CommandStep, pathsOf } from "./actions";

type UnitVerb = Extract<CommandStep, { names: unknown }>["do"];

export function* planUnits(desired: DesiredHost, observed: Observed, fileActions: readonly Action[]): Iterable<Action> {
  const { facts, about, notices } = desired.context;
  if (!facts.systemd) return;
  // One call to systemctl serves all the units that need it.
  const onAll = (
    phase: Action["phase"],
    verb: UnitVerb,
    word: string,
    units: Pick<Unit, "name" | "about">[],
  ): Action[] => {
    const names = units.map(({ name }) => name);
    const owner = units.every((unit) => unit.about === units[0]?.about) ? units[0]?.about : about;
    return owner === undefined
      ? []
      : [{ phase, about: owner, summary: `${word} ${names.join(", ")}`, step: { do: verb, names } }];
  };
  const recorded = facts.ledger?.units ?? {};
  const wanted = new Set(desired.units.map(({ name }) => name));
  const kept = desired.units.filter(({ digest }) => digest !== undefined);
  const keptNames = new Set(kept.map(({ name }) => name));
  const state = (name: string): Partial<{ active: boolean; enabled: boolean }> => observed.units.get(name) ?? {};

  // A daemon that has become a job for a timer is stopped like one that is gone.
  const former = Object.keys(recorded)
    .filter((name) => !keptNames.has(name))
    .map((name) => ({ name, about }));
  const gone = former.filter(({ name }) => !wanted.has(name));
  const ending = former.filter(({ name }) => !wanted.has(name) || own(recorded, name) !== "");
  yield* onAll(
    "stop",
    "stop-units",
    "stop",
    ending.filter(({ name }) => state(name).active),
  );
  yield* onAll(
    "stop",
    "disable-units",
    "disable",
    former.filter(({ name }) => state(name).enabled),
  );
  yield* onAll("stop", "forget-units", "forget", gone);

  const rewritten = new Set(
    fileActions.flatMap(({ step }) => (step.do === "write-file" && step.replaces ? [step.node.path] : [])),
  );
  const sessions = desired.brains.filter(({ name }) => rewritten.has(launcherOf(name)));
  yield* onAll(
    "stop",
    "stop-units",
    "end any session",
    sessions.map(({ name, about }) => ({ name: `${sessionUnits(name)}*`, about })),
  );

  // A run that died may have written a file that its service has not read.
  const changed = (path: string): boolean =>
    facts.ledger?.unfinished === true ||
    fileActions.some(({ step }) => pathsOf(step).some((one) => isWithin(one, path)));
  if (changed(HOST.sshd)) yield { phase: "open", about, summary: "reload sshd", step: { do: "reload-sshd" } };
  // Before the reload, so that systemd knows the new links too.
  yield* onAll(
    "start",
    "enable-units",
    "enable",
    kept.filter(({ name }) => !state(name).enabled),
  );
  if (changed(HOST.units)) yield { phase: "start", about, summary: "reload systemd", step: { do: "reload-units" } };
  if (desired.nodes.has(HOST.auditRules) && changed(HOST.auditRules)) {
    notices.push("auditd takes its new rules at the next boot, or with `augenrules --load`.");
  }
  const stale = kept.filter(({ name, digest }) => !state(name).active || own(recorded, name) !== digest);
  yield* onAll(
    "start",
    "refresh-units",
    "start or reload",
    stale.filter(({ reloads }) => reloads),
  );
  // The proof needs nothing of the monitor, which takes as long to start, and so runs meanwhile.
  // It goes first, so that a daemon that is slow or fails to start does not keep it from running.
  yield* onAll(
    "start",
    "launch-units",
    "start or restart",
    stale.filter(({ name }) => name === MONITOR_UNIT),
  );
  yield* onAll(
    "start",
    "restart-units",
    "start or restart",
    stale.filter(({ name, reloads }) => !reloads && name !== MONITOR_UNIT),
  );
}
