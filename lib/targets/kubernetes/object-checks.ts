import type { Complain } from "../container/verdict";
import { foreignReferences, LONGEST_EXPRESSION, referencesOf } from "./admission";
import type { Workload } from "./deployment";
import { isOurName } from "./names";
import type { Objects } from "./objects";

/* What a cluster could not store, or its admission not tell apart, in the objects that we have made. */

/** A ConfigMap holds 1 MiB, but `kubectl apply` keeps a copy of it in an annotation, and those hold 256 KiB. */
const LARGEST_OBJECT = 250 * 1024;

/** As Go writes it, with six bytes for each of these characters. */
function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, "\\u0000"));
}

export function checkSize({ objects }: Workload, complain: Complain): void {
  for (const object of objects) {
    const size = jsonBytes(object);
    if (size <= LARGEST_OBJECT) continue;
    const what =
      object.kind === "ConfigMap"
        ? "the instructions, the prompts and the files of its tools"
        : "its variables, grants and daemons";
    complain(
      "size",
      `${what} make a ${object.kind} of ${Math.ceil(size / 1024)} KiB, past the limit of ${LARGEST_OBJECT / 1024} KiB`,
      "move the bulk into a granted project",
    );
  }
}

export function checkAdmission({ brains, companions }: Objects, complain: Complain): void {
  if (foreignReferences([...brains, ...companions]).length > LONGEST_EXPRESSION - 1000)
    complain(
      "brains",
      "their pods name more claims and secrets than one admission policy can list",
      "split them between namespaces",
    );
}

/**
 * By companion, the holders of its keys that a brain's pod names too. Admission goes by whole Secrets and providers, so
 * that pod could take any key of them.
 */
export function keysInReach({ brains, companions }: Objects): Map<string | undefined, string[]> {
  const ofBrains = new Set(brains.flatMap(({ pods }) => pods.flatMap(referencesOf)));
  const isInReach = (reference: string): boolean =>
    ofBrains.has(reference) && !isOurName(reference.split("/")[1] ?? "");
  return new Map(companions.map(({ name, pods }) => [name, pods.flatMap(referencesOf).filter(isInReach)]));
}
