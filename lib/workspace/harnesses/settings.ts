import { isRecord, own } from "../../model/collections";

/** Maps merge and lists join, as between a harness's own layers. Otherwise the user's value wins. */
export function mergeSettings(ours: unknown, theirs: unknown): unknown {
  if (Array.isArray(ours) && Array.isArray(theirs)) return [...(ours as unknown[]), ...(theirs as unknown[])];
  if (!isRecord(ours) || !isRecord(theirs)) return theirs ?? ours;
  return Object.fromEntries(
    Object.keys({ ...ours, ...theirs }).map((key) => [key, mergeSettings(own(ours, key), own(theirs, key))]),
  );
}
