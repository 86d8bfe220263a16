import { compileDeclaration } from "../../lib/compiler/compile";
import type { Entry } from "../../lib/compiler/entries";
import { declarationOf } from "../../lib/compiler/decompile";
import { refuse } from "../../lib/model/faults";
import type { Model } from "../../lib/model/model";

/** The version of what we keep in an engine's state. */
const STATE_FORMAT = 1;

/** One top-level input for each construct, because a preview's summary names only those. */
export function declarationInputs(model: Model): Record<string, unknown> {
  const { id, props, brains, projects, monitors } = declarationOf(model);
  return {
    format: STATE_FORMAT,
    installId: id,
    install: props,
    ...Object.fromEntries([
      ...projects.map(({ id, props }) => [`project:${id}`, props] as const),
      ...monitors.map(({ id, props }) => [`monitor:${id}`, props] as const),
      ...brains.flatMap((brain) => [
        [`brain:${brain.id}`, brain.props] as const,
        ...brain.jobs.map(({ id, props }) => [`job:${brain.id}:${id}`, props] as const),
        ...brain.tasks.map(({ id, props }) => [`task:${brain.id}:${id}`, props] as const),
        ...brain.apis.map(({ id, props }) => [`api:${brain.id}:${id}`, props] as const),
        ...brain.grants.map(({ id, props }) => [`grant:${brain.id}:${id}`, props] as const),
      ]),
    ]),
  };
}

export function modelOf(construct: string, inputs: Readonly<Record<string, unknown>>): Model {
  if (inputs.format !== STATE_FORMAT) {
    refuse({ construct, field: "state", problem: "was written by a newer horizon-iac", fix: "upgrade horizon-iac" });
  }
  const byOwner = new Map<string, Entry[]>();
  for (const [key, props] of Object.entries(inputs)) {
    const [, owner, id = ""] = /^(project|monitor|brain|grant:\w+|job:\w+|task:\w+|api:\w+):(.*)$/s.exec(key) ?? [];
    if (owner !== undefined)
      byOwner
        .set(owner, byOwner.get(owner) ?? [])
        .get(owner)
        ?.push({ id, props });
  }
  return compileDeclaration({
    id: inputs.installId as string,
    props: inputs.install,
    brains: (byOwner.get("brain") ?? []).map((brain) => ({
      ...brain,
      grants: byOwner.get(`grant:${brain.id}`) ?? [],
      jobs: byOwner.get(`job:${brain.id}`) ?? [],
      tasks: byOwner.get(`task:${brain.id}`) ?? [],
      apis: byOwner.get(`api:${brain.id}`) ?? [],
      pods: [],
    })),
    projects: byOwner.get("project") ?? [],
    monitors: byOwner.get("monitor") ?? [],
  });
}
