import { readFileSync } from "node:fs";
import { isWithin } from "../../core/paths";
import { attempt } from "./programs";
import { rawOf } from "./raw-paths";

/** Their owners, modes and ACLs are all that decides access, and this kernel enforces them. */
export const LOCAL_FILE_SYSTEMS = ["ext2", "ext3", "ext4", "xfs", "btrfs", "tmpfs", "zfs", "f2fs", "overlay"];

export interface Mount {
  readonly path: string;
  readonly type: string;
  readonly readOnly: boolean;
}

/** In the order of mounting, so the last of a path is the one that shows. */
export function mountTable(): Mount[] {
  return readFileSync("/proc/self/mountinfo", "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "))
    .map(([, , , , path = "", options = "", ...rest]) => ({
      path: path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
      type: rest[rest.indexOf("-") + 1] ?? "",
      readOnly: options.split(",").includes("ro"),
    }));
}

/** By mount point, as `rawOf` gives it. */
export function fileSystemTypes(): Map<string, string> {
  return new Map(mountTable().map(({ path, type }) => [rawOf(path), type]));
}

/** The mount point of the file system that holds `path`, or would. */
export function mountOf(path: string): string {
  return mountTable().reduce(
    (best, one) => (one.path.length > best.length && isWithin(path, one.path) ? one.path : best),
    "/",
  );
}

/** The mount points of `/etc/fstab` that have nothing mounted on them. */
export function unmountedDisks(): string[] {
  const { status, stdout } = attempt(["findmnt", "--fstab", "--json", "--output", "TARGET"]);
  // It fails where the file is empty or missing.
  if (status !== 0) return [];
  const { filesystems } = JSON.parse(stdout.toString()) as { filesystems: { target: string }[] };
  const mounted = new Set(mountTable().map(({ path }) => path));
  return filesystems.map(({ target }) => target.replace(/(?<=.)\/+$/, "")).filter((path) => !mounted.has(path));
}
