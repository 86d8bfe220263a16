import { posix } from "node:path";
import { digestOf } from "../../../model/digest";
import { quoted, refuse } from "../../../model/faults";
import type { Model } from "../../../model/model";
import { ancestorsOf } from "../../../model/paths";
import type { Facts, Stat } from "../state/facts";
import { STICKY } from "../state/permissions";
import type { Context } from "./types";

export function declarationDigest(model: Model): string {
  return digestOf(JSON.stringify(model));
}

/** Whether nobody but root can replace what root keeps in this folder. */
export function isRootsFolder({ type, uid, mode }: Stat): boolean {
  return type === "folder" && uid === 0 && ((mode & 0o022) === 0 || ((mode >> 9) & STICKY) !== 0);
}

/** Stops a run whose root is not safe to use, or is not ours. */
export function checkRoot(context: Context): void {
  const { model, facts, about } = context;
  const stop = (problem: string, fix: string): never => refuse({ construct: about, field: "root", problem, fix });

  if (facts.installedRoot !== undefined && facts.installedRoot !== model.root) {
    stop(
      `this host already has an install at ${quoted(facts.installedRoot)}, and holds only one`,
      "declare that root; to move an install, destroy it, move its folder, and apply",
    );
  }
  for (const path of [...ancestorsOf(model.root), model.root]) {
    const stat = facts.stat(path);
    if (stat && stat.type !== "folder") stop(`${quoted(path)} is a ${stat.type}`, "declare a real folder's path");
    if (stat && path !== model.root && !isRootsFolder(stat)) {
      stop(`others than root can write ${quoted(path)}`, "make that folder root's alone, or choose another root");
    }
  }
  if (!facts.ledger && !model.adopt && holdsForeignFiles(context)) {
    stop(
      `${quoted(model.root)} holds files that we did not put there`,
      "choose an empty folder; for an install of Horizon AIOS, run `horizon-iac adopt` and declare what it prints",
    );
  }
}

/** Our own folders may be there, as mount points or from a run that died before its first record. */
function holdsForeignFiles({ model, layout, facts }: Context): boolean {
  const known = new Set([...layout.folders.map((path) => posix.relative(model.root, path)), "lost+found"]);
  return facts.list(model.root).some((name) => !known.has(name));
}

/** Stops a run that would take a host from another install or stack. */
export function checkOwnership({ model, facts, request, about }: Context): void {
  const { ledger } = facts;
  if (!ledger || request.takeOver || isVacant(facts, model)) return;
  // The host's own script may repair what a stack declared.
  const sameDeclaration =
    request.stack === undefined && !request.destroy && ledger.declaration === declarationDigest(model);
  const otherStack = ledger.stack !== undefined && ledger.stack !== request.stack && !sameDeclaration;
  if (ledger.install === model.id && !otherStack) return;
  refuse({
    construct: about,
    field: otherStack ? "stack" : "id",
    problem:
      `${quoted(model.root)} belongs to the install ${quoted(ledger.install)}` +
      (ledger.stack === undefined ? "" : ` of the stack ${quoted(ledger.stack)}`),
    fix: "check the host's address; to replace that owner, set takeOver: true on the binding, or pass --take-over",
  });
}

/** A destroyed install passes to any other that would not inherit a brain's archive. */
function isVacant({ ledger }: Facts, model: Model): boolean {
  const held = new Set(ledger?.brains.flatMap((record) => record.names));
  return ledger?.declaration === undefined && !model.brains.some((brain) => held.has(brain.name));
}
