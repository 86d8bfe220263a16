import { posix } from "node:path";
import { type Fault, quoted } from "../model/faults";
import * as field from "../model/fields";
import { parse } from "../model/parse";
import { coversOs, isHomeFolder, isWithin } from "../model/paths";
import { type Layout, SELF_SERVICE_AREAS, tasksFolder } from "../posture/layout";

/** The absolute path that a grant or a project names, or undefined after adding its fault. */
export function resolveGrantPath(id: string, layout: Layout, construct: string, faults: Fault[]): string | undefined {
  if (parse(field.path, id, construct, faults, "path") === undefined) return undefined;
  const path = posix.resolve(layout.projects, id);
  const problem = whyForbidden(path, layout);
  if (problem === undefined) return path;
  faults.push({
    construct,
    field: "path",
    problem: `${quoted(path)} ${problem}`,
    fix: "name one project: a folder under projects/, or the absolute path of a data folder",
  });
  return undefined;
}

function whyForbidden(path: string, layout: Layout): string | undefined {
  if (isWithin(layout.root, path) || isWithin(path, layout.system)) return "covers the system layer";
  if (isWithin(path, layout.brains)) return "covers a workspace";
  if (
    [layout.claude, layout.git, layout.memory, layout.record, tasksFolder(layout.root), ...layout.canon].some((own) =>
      isWithin(path, own),
    )
  ) {
    return "covers the install's own files";
  }
  if (SELF_SERVICE_AREAS.some((area) => path === `${layout.root}/${area}`)) return "covers every human's files";
  if (coversOs(path)) return "covers the operating system";
  if (isHomeFolder(path) || /^\/home\/[^/]+\/\.(ssh|gnupg)(\/|$)/.test(path)) return "covers an account's login keys";
  return undefined;
}
