import { unique } from "../../../model/collections";
import { quoted } from "../../../model/faults";
import { COMPLETE, INSTALLED } from "../../../workspace/programs";
import { packagesOf, programsOf } from "../../../workspace/software";
import type { Context } from "../desired/types";
import { hostRequirements } from "../render/packages";
import { packageScript, programScript } from "../render/software";
import type { Action } from "./actions";

export interface SoftwarePlan {
  readonly actions: readonly Action[];
  /** The packages that we installed, and so may remove. */
  readonly during: string[];
  readonly after: string[];
}

/** Downloads come right after the revocations, so that a failed one leaves the old programs in use. */
export function planSoftware({ model, facts, about }: Context): SoftwarePlan {
  // An image has it all from its build.
  if (facts.image) return { actions: [], during: [], after: [] };
  const actions: Action[] = [];

  const wanted = packagesOf(model);
  const missing = wanted.filter((name) => !facts.packages.has(name));
  const during = unique([...(facts.ledger?.packages ?? []), ...missing]).sort();
  const kept = new Set([...wanted, ...hostRequirements(model).flatMap(([, apt, dnf]) => `${apt} ${dnf}`.split(" "))]);
  const stale = during.filter((name) => !kept.has(name) && facts.packages.has(name));
  if (missing.length > 0) {
    const step = { do: "install", script: packageScript(missing), packages: missing } as const;
    actions.push({ phase: "install", about, summary: `install the packages ${missing.join(", ")}`, step });
  }
  if (stale.length > 0) {
    const step = { do: "remove-packages", names: stale } as const;
    actions.push({ phase: "delete", about, summary: `remove the packages ${stale.join(", ")}`, step });
  }

  const programs = programsOf(model);
  for (const program of programs.filter(({ folder }) => !facts.stat(`${folder}/${COMPLETE}`))) {
    const step = { do: "install", script: programScript(program), packages: [] } as const;
    actions.push({ phase: "install", about: program.about, summary: `install ${program.title}`, step });
  }
  const folders = new Set(programs.map(({ folder }) => folder));
  for (const path of facts.list(INSTALLED).map((name) => `${INSTALLED}/${name}`)) {
    if (!folders.has(path))
      actions.push({ phase: "delete", about, summary: `remove ${quoted(path)}`, step: { do: "remove-tree", path } });
  }
  return { actions, during, after: during.filter((name) => wanted.includes(name)) };
}
