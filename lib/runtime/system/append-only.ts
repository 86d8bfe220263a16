import { posix } from "node:path";
import { closing, openFolder, statPath } from "./descriptors";
import { attempt, inherited, type Outcome } from "./programs";

/** Both tools refuse a link, and so cannot be handed a descriptor of the file. They start in its folder. */
function inFolder(path: string, argv: string[]): Outcome {
  return closing(openFolder(posix.dirname(path)), (folder) =>
    attempt([...argv, `./${posix.basename(path)}`], { descriptors: [folder], cwd: inherited(0) }),
  );
}

function isOurs(path: string): boolean {
  const stat = statPath(path);
  return stat?.type === "file" && stat.uid === 0 && stat.links === 1;
}

export function isAppendOnly(path: string): boolean {
  return isOurs(path) && /^\S*a\S* /.test(inFolder(path, ["lsattr"]).stdout.toString());
}

export function setAppendOnly(path: string, on: boolean): void {
  if (!isOurs(path)) throw new Error("somebody has put another file in its place");
  const { status, stderr } = inFolder(path, ["chattr", on ? "+a" : "-a"]);
  if (status !== 0)
    throw new Error(`tasks need a file system with append-only files, such as ext4, XFS or Btrfs (${stderr})`);
}
