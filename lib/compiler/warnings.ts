import { type Fault, grantLabel } from "../model/faults";
import type { Model } from "../model/model";
import { ancestorsOf } from "../model/paths";
import { CAUTIONS, violationsOf } from "../policy/invariants";
import { contextWarnings } from "./context-checks";
import { ignoredTools } from "./tool-checks";

/** What is allowed, but that a reviewer should see. */
export function warningsOf(model: Model): Fault[] {
  return [
    ...gitWarnings(model),
    ...model.brains.flatMap((brain) => [...ignoredTools(brain)]),
    ...contextWarnings(model),
    ...violationsOf(model, CAUTIONS),
  ];
}

function gitWarnings(model: Model): Fault[] {
  const repositories = model.projects.filter((project) => project.git !== undefined || project.owner !== undefined);
  const covering = new Set(repositories.flatMap(({ path }) => [...ancestorsOf(path), path]));
  return model.brains.flatMap((brain) =>
    brain.grants
      .filter((grant) => grant.access === "write" && covering.has(grant.path))
      .map((grant) => ({
        construct: grantLabel(brain.name, grant.id),
        field: "access",
        problem: "write covers .git/hooks and .git/config, so the brain can run code as anyone who runs git there",
        fix: "give the brain a clone of its own, and fetch from that",
      })),
  );
}
