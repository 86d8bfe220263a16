import { quoted } from "../../../model/faults";
import { formerTasks } from "../desired/tasks";
import type { DesiredHost } from "../desired/types";
import type { Observed } from "../state/facts";
import type { Action } from "./actions";

export function taskLogs({ context, claims }: DesiredHost): { declared: string[]; former: string[] } {
  const declared = claims.flatMap(({ path, access }) => (access === "append" ? [path] : []));
  return {
    declared,
    former: formerTasks(context)
      .map((path) => `${path}/log`)
      .filter((path) => !declared.includes(path)),
  };
}

/** A log is sealed before its folder opens, and stays so until destroy has closed the root. */
export function* planTaskLogs(desired: DesiredHost, { appendOnly = new Set() }: Observed): Iterable<Action> {
  const [{ about, request }, { declared, former }] = [desired.context, taskLogs(desired)];
  for (const path of declared.filter((one) => !appendOnly.has(one)))
    yield {
      phase: "write",
      about,
      summary: `make ${quoted(path)} append-only`,
      step: { do: "set-append-only", path, on: true },
    };
  for (const path of former.filter((one) => request.destroy && appendOnly.has(one)))
    yield {
      phase: "delete",
      about,
      summary: `release ${quoted(path)}`,
      step: { do: "set-append-only", path, on: false },
    };
}
