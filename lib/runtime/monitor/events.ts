import { bytesOf } from "../linux/raw-paths";
import { contentOf, type Difference, identityOf, isFolder, timeOf, withoutTime } from "./tree";

export interface FileEvent {
  readonly event: "created" | "modified" | "deleted" | "moved";
  /** One character for each byte. */
  readonly src: string;
  readonly dest?: string;
  readonly folder: boolean;
  /** When the inode last changed, if it is still there. */
  readonly at?: number;
  /** Its content is as it was. */
  readonly onlyPermissions?: boolean;
  /** It came and went before it could be looked at. */
  readonly transient?: boolean;
}

/** Names the differences, pairing an inode that left one path with the path where it appeared. */
export function toEvents(differences: readonly Difference[]): FileEvent[] {
  const left = new Map<string, Difference>();
  for (const one of differences)
    if (one.before !== undefined && one.after === undefined) left.set(identityOf(one.before), one);
  const origins = new Map<Difference, Difference>();
  for (const one of left.size > 0 ? differences : []) {
    const origin = one.after === undefined ? undefined : left.get(identityOf(one.after));
    if (origin && left.delete(identityOf(one.after ?? ""))) origins.set(one, origin);
  }
  const movedAway = new Set(origins.values());

  return differences.flatMap((one): FileEvent[] => {
    const { path, before, after } = one;
    if (after === undefined)
      return movedAway.has(one) ? [] : [{ event: "deleted", src: path, folder: isFolder(before) }];
    const rest = { folder: isFolder(after), at: timeOf(after) };
    const origin = origins.get(one);
    const earlier = origin?.before ?? before;
    if (earlier === undefined) return [{ event: "created", src: path, ...rest }];
    const onlyPermissions = identityOf(earlier) === identityOf(after) && contentOf(earlier) === contentOf(after);
    const modified: FileEvent = { event: "modified", src: path, onlyPermissions, ...rest };
    if (!origin) return [modified];
    return [
      { event: "moved", src: origin.path, dest: path, ...rest },
      ...(withoutTime(earlier) === withoutTime(after) ? [] : [modified]),
    ];
  });
}

/** A path as JSON can hold it. Where it is not UTF-8, its exact bytes are given too. */
export function pathFields(key: string, rawPath: string | undefined): Record<string, string> {
  if (rawPath === undefined) return {};
  if (!/[\x80-\xff]/.test(rawPath)) return { [key]: rawPath };
  const bytes = bytesOf(rawPath);
  const text = bytes.toString();
  return Buffer.from(text).equals(bytes) ? { [key]: text } : { [key]: text, [`${key}_hex`]: bytes.toString("hex") };
}
