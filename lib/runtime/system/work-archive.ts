import { openSync, readdirSync } from "node:fs";
import { isatty } from "node:tty";
import { label, refuse } from "../../model/faults";
import { BRAND } from "../../posture/layout";
import { type Report, reportOf } from "../../targets/host/report";
import { at, closing, openFolder, unlessMissing } from "./descriptors";
import { attempt, inherited, type Outcome, run, type RunOptions } from "./programs";
import { scratchFolder } from "./scratch";
import { bytesOf } from "./walk";

/** The volume label, which is the format's version. */
const LABEL = `${BRAND} workspace 1`;
const FILES_CHANGED = 1;

/** A brain's files, wherever it runs. */
export interface Work {
  readonly brain: string;
  readonly folder: string;
  /** The names in it that we write ourselves. */
  readonly managed: readonly string[];
  /** Makes a command the brain's, so that no link or member name gives tar more than the brain has. */
  readonly asBrain: (argv: string[]) => string[];
}

function tar({ folder, managed, asBrain }: Work, args: string[], streams: RunOptions): Outcome {
  const excluded = ["--anchored", "--no-wildcards", ...managed.map((name) => `--exclude=./${name}`)];
  return closing(openFolder(folder), (descriptor) =>
    attempt(asBrain(["tar", "--gzip", "--file=-", ...excluded, ...args]), {
      ...streams,
      descriptors: [descriptor],
      cwd: inherited(0),
    }),
  );
}

export function stopTransfer(brain: string, field: "export" | "import", problem: string, fix: string): never {
  return refuse({ construct: label("Brain", brain), field, problem, fix });
}

/** To standard output. */
export function packWork(work: Work): Report {
  const stop = (problem: string, fix: string): never => stopTransfer(work.brain, "export", problem, fix);
  if (isatty(1)) stop("it writes an archive, and not to a terminal", "send its output to a file");
  // The workspace and its .claude are root's, and tar would try to set their modes. Only what is in them goes.
  const members = (inner: string): string[] =>
    unlessMissing(() =>
      closing(openFolder(work.folder + inner), (descriptor) => readdirSync(at(descriptor), "latin1")),
    )?.map((name) => `.${inner}/${name}\0`) ?? [];
  const input = bytesOf([...members("").filter((name) => name !== "./.claude\0"), ...members("/.claude")].join(""));
  const { status, stderr } = tar(work, ["--create", `--label=${LABEL}`, "--sparse", "--null", "--files-from=-"], {
    input,
    stdout: 1,
  });
  if (status !== 0 && status !== FILES_CHANGED)
    stop(`the archive is incomplete (${stderr})`, "let the brain read those files, and export again");
  return reportOf("export", { notices: stderr ? [stderr] : [] });
}

/** From standard input. */
export function unpackWork(work: Work): Report {
  const stop = (problem: string, fix: string): never => stopTransfer(work.brain, "import", problem, fix);
  if (isatty(0)) stop("it reads an archive, and not from a terminal", "give it one on standard input");

  // Whole and of a known format, before the first file is touched.
  const spool = `${scratchFolder("/var/tmp")}/workspace.tar.gz`;
  closing(openSync(spool, "wx", 0o600), (stdout) => run(["cat"], { stdin: 0, stdout }));
  const reading = (args: string[], stdout?: number): Outcome =>
    closing(openSync(spool, "r"), (stdin) => tar(work, args, { stdin, stdout }));
  const whole = closing(openSync("/dev/null", "w"), (nowhere) => reading(["--list"], nowhere));
  if (whole.status !== 0) stop(`the archive is damaged (${whole.stderr.split("\n")[0]})`, "export it again");
  const found = reading(["--test-label"]).stdout.toString().trim();
  if (found !== LABEL)
    stop(`the archive is not a "${LABEL}"`, "make it with export, and upgrade horizon-iac if that was newer");

  const { status, stderr } = reading(["--extract", "--backup=numbered", "--preserve-permissions"]);
  if (status !== 0) stop(`some files were not unpacked (${stderr})`, "remove the cause, and import again");
  return reportOf("import", { notices: ["Imported. A file that was in the way is kept beside it as NAME.~1~."] });
}
