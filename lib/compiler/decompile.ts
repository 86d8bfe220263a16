import type { Model } from "../model/model";
import type { Declaration } from "./entries";
import { taskEntry } from "./long-tasks";

/** The declaration that compiles to `model`. Stored like this, a later version can read it with its own defaults. */
export function declarationOf({
  id,
  brains,
  projects,
  monitor: { id: monitorId, ...monitor },
  ...props
}: Model): Declaration {
  return {
    id,
    props,
    brains: brains.map(({ name, grants, jobs, apis, pod, ...props }) => ({
      id: name,
      props,
      grants: grants.map(({ id, path, ...props }) => ({ id, props })),
      jobs: jobs.filter(({ task }) => !task).map(({ name, timing, ...props }) => ({ id: name, props })),
      tasks: jobs.flatMap(taskEntry),
      apis: apis.map(({ name, ...props }) => ({ id: name, props })),
      pods: (pod ? [pod] : []).map(({ id, ...props }) => ({ id, props })),
    })),
    monitors: [{ id: monitorId, props: monitor }],
    projects: projects.map(({ id, path, ...props }) => ({ id, props })),
  };
}
