import { openSync, readdirSync } from "node:fs";
import { isatty } from "node:tty";
import { label, refuse } from "../../model/faults";
import { BRAND, layoutOf, workspaceOf } from "../../posture/layout";
import { workspaceKey } from "../../targets/host/desired/workspaces";
import { type Report, reportOf } from "../../targets/host/report";
import type { BrainRecord } from "../../targets/host/state/ledger";
import { at, closing, openFolder, statPath, unlessMissing } from "../system/descriptors";
import { readLedger } from "../system/ledger-store";
import { lockHost } from "../system/lock";
import { asAccount, attempt, inherited, type Outcome, run, type RunOptions } from "../system/programs";
import { scratchFolder } from "../system/scratch";
import { bytesOf } from "../system/walk";
import { type Invocation, misuse } from "./invocation";

/** The volume label, which is the format's version. */
const LABEL = `${BRAND} workspace 1`;
const FILES_CHANGED = 1;

interface Work {
  readonly record: BrainRecord;
  readonly folder: string;
  readonly stop: (problem: string, fix: string) => never;
  /** Runs tar in the workspace as the brain, so that no link or member name gives it more than it has. */
  readonly tar: (args: string[], streams: RunOptions) => Outcome;
}

function workOf({ model, operands, command }: Invocation): Work {
  const name = operands[0] ?? misuse(`${command} needs a brain's name`);
  const stop = (problem: string, fix: string): never =>
    refuse({ construct: label("Brain", name), field: command, problem, fix });
  lockHost("read");
  const layout = layoutOf(model.root);
  const ledger = readLedger(layout);
  const record = ledger?.brains.find(({ names }) => names.includes(name));
  const folder = record?.retired ? `${layout.archive}/${name}` : workspaceOf(model.root, name);
  if (!ledger || !record || !statPath(folder))
    return stop("this host holds no work of it", "declare the brain, and apply first");

  const prefix = workspaceKey(record.uid, "");
  const managed = Object.keys(ledger.files).filter((key) => key.startsWith(prefix));
  const excluded = ["--anchored", "--no-wildcards", ...managed.map((key) => `--exclude=./${key.slice(prefix.length)}`)];
  const tar: Work["tar"] = (args, streams) =>
    closing(openFolder(folder), (descriptor) => {
      const argv = asAccount(record, ["tar", "--gzip", "--file=-", ...excluded, ...args], "clear");
      return attempt(argv, { ...streams, descriptors: [descriptor], cwd: inherited(0) });
    });
  return { record, folder, stop, tar };
}

export function exportWork(invocation: Invocation): Report {
  if (isatty(1)) misuse("export writes an archive, so send its output to a file");
  const { folder, stop, tar } = workOf(invocation);
  // The workspace and its .claude are root's, and tar would try to set their modes. Only what is in them goes.
  const members = (inner: string): string[] =>
    unlessMissing(() =>
      closing(openFolder(folder + inner), (descriptor) => readdirSync(at(descriptor), "latin1")),
    )?.map((name) => `.${inner}/${name}\0`) ?? [];
  const input = bytesOf([...members("").filter((name) => name !== "./.claude\0"), ...members("/.claude")].join(""));
  const { status, stderr } = tar(["--create", `--label=${LABEL}`, "--sparse", "--null", "--files-from=-"], {
    input,
    stdout: 1,
  });
  if (status !== 0 && status !== FILES_CHANGED)
    stop(`the archive is incomplete (${stderr})`, "let the brain read those files, and export again");
  return reportOf("export", { notices: stderr ? [stderr] : [] });
}

export function importWork(invocation: Invocation): Report {
  if (isatty(0)) misuse("import reads an archive, so give it one on standard input");
  const { record, stop, tar } = workOf(invocation);
  if (record.retired) stop("it is retired here", "declare the brain, and apply first");

  // Whole and of a known format, before the first file is touched.
  const spool = `${scratchFolder("/var/tmp")}/workspace.tar.gz`;
  closing(openSync(spool, "wx", 0o600), (stdout) => run(["cat"], { stdin: 0, stdout }));
  const reading = (args: string[], stdout?: number): Outcome =>
    closing(openSync(spool, "r"), (stdin) => tar(args, { stdin, stdout }));
  const whole = closing(openSync("/dev/null", "w"), (nowhere) => reading(["--list"], nowhere));
  if (whole.status !== 0) stop(`the archive is damaged (${whole.stderr.split("\n")[0]})`, "export it again");
  const found = reading(["--test-label"]).stdout.toString().trim();
  if (found !== LABEL)
    stop(`the archive is not a "${LABEL}"`, "make it with export, and upgrade horizon-iac if that was newer");

  const { status, stderr } = reading(["--extract", "--backup=numbered", "--preserve-permissions"]);
  if (status !== 0) stop(`some files were not unpacked (${stderr})`, "remove the cause, and import again");
  return reportOf("import", { notices: ["Imported. A file that was in the way is kept beside it as NAME.~1~."] });
}
