import {
  closeSync,
  createReadStream,
  existsSync,
  fstatSync,
  openSync,
  type ReadStream,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname } from "node:path";
import { label, refuse } from "../model/faults";
import { EXIT } from "../targets/host/report";
import { call } from "./call";
import { printReport } from "./output";
import { nameOf, type TargetOptions } from "./target";

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

const stop = (archive: string, problem: string, fix: string): never =>
  refuse({ construct: label("Archive", archive), field: "file", problem, fix });

export async function exportWork(
  brain: string,
  archive: string,
  options: TargetOptions & { root?: string },
): Promise<void> {
  if (existsSync(archive)) stop(archive, "exists", "name a new file");
  if (archive === "" || !existsSync(dirname(archive))) stop(archive, "is in no folder that exists", "check the path");
  const script = options.root && (await import("./bare-script.js")).scriptAt(options.root);
  const partial = `${archive}.${process.pid}.partial`;
  const download = openSync(partial, "wx", 0o600);
  try {
    const doing = `Exporting ${brain} from ${nameOf(options)}`;
    const extent = (): string => megabytes(fstatSync(download).size);
    const report = await call(options, { doing, extent }, { script, args: ["export", brain], download }, brain);
    if (report.status === EXIT.clean) renameSync(partial, archive);
    printReport(options, report);
  } finally {
    closeSync(download);
    rmSync(partial, { force: true });
  }
}

export async function importWork(brain: string, archive: string, options: TargetOptions): Promise<void> {
  const stat = statSync(archive);
  if (stat.isDirectory()) stop(archive, "is a folder", "name the .tar.gz that export wrote");
  let stream: ReadStream | undefined;
  const doing = `Importing ${brain} into ${nameOf(options)}`;
  const extent = (): string => megabytes(stream?.bytesRead ?? 0) + (stat.isFile() ? ` of ${megabytes(stat.size)}` : "");
  const upload = (): ReadStream => (stream = createReadStream(archive));
  printReport(options, await call(options, { doing, extent }, { args: ["import", brain], upload }, brain));
}
