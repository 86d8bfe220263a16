import { readdirSync } from "node:fs";
import { isatty } from "node:tty";
import { type FaultCode, label, quoted, refuse } from "../../core/faults";
import { BRAND } from "../../core/layout";
import { type Report, makeReport } from "../../core/report";
import type { GrantModel } from "../../model/model";
import { at, closing, openFolder, unlessMissing } from "../linux/descriptors";
import { classify } from "../linux/errors";
import { attempt, inherited, type Outcome, type RunOptions } from "../linux/programs";
import { bytesOf } from "../linux/raw-paths";
import { spoolArchive } from "./spool";

/** The volume label, which is the format's version. */
const LABEL = `${BRAND} workspace 1`;
const FILES_CHANGED = 1;

/** A brain's files, wherever it runs. */
export interface Workspace {
  readonly brain: string;
  readonly folder: string;
  /** The names in it that we write ourselves. */
  readonly managed: readonly string[];
  /** The brain's work in these is left out. Undefined for a brain that is no longer declared. */
  readonly grants?: readonly Pick<GrantModel, "path" | "access">[];
  /** Runs a command as the brain, so that no link or member name gives tar more than the brain has. */
  readonly asBrain: (argv: string[]) => string[];
}

function tar({ folder, managed, asBrain }: Workspace, args: string[], streams: RunOptions): Outcome {
  const excluded = ["--anchored", "--no-wildcards", ...managed.map((name) => `--exclude=./${name}`)];
  return closing(openFolder(folder), (descriptor) =>
    attempt(asBrain(["tar", "--gzip", "--file=-", ...excluded, ...args]), {
      ...streams,
      descriptors: [descriptor],
      cwd: inherited(0),
    }),
  );
}

function refuseTransfer({ brain }: Workspace, field: string, code: FaultCode, problem: string, fix: string): never {
  return refuse(code, { construct: label("Brain", brain), field, problem, fix });
}

/** To standard output. */
export function exportWorkspace(workspace: Workspace): Report {
  const stop = refuseTransfer.bind(undefined, workspace, "export");
  if (isatty(1)) stop("usage", "it writes an archive, and not to a terminal", "send its output to a file");
  // The workspace and its .claude are root's, and tar would try to set their modes. Only what is in them goes.
  const members = (inner: string): string[] =>
    unlessMissing(() =>
      closing(openFolder(workspace.folder + inner), (descriptor) => readdirSync(at(descriptor), "latin1")),
    )?.map((name) => `.${inner}/${name}\0`) ?? [];
  const input = bytesOf([...members("").filter((name) => name !== "./.claude\0"), ...members("/.claude")].join(""));
  const { status, stderr, code } = tar(
    workspace,
    ["--create", `--label=${LABEL}`, "--sparse", "--null", "--files-from=-"],
    {
      input,
      stdout: 1,
    },
  );
  if (status !== 0 && status !== FILES_CHANGED) {
    const [kind, remedy] = classify({ code }, "let the brain read those files");
    stop(kind, `the archive is incomplete (${stderr})`, `${remedy}, and export again`);
  }
  const omitted = workspace.grants
    ?.filter(({ access }) => access === "write")
    .map(
      ({ path }) =>
        `The project ${quoted(path)} is not in the archive, nor is a branch there that is not pushed. Push or copy its changes.`,
    ) ?? ["No project that the brain was granted is in the archive. Push or copy its changes there."];
  return makeReport("export", { notices: [...(stderr ? [stderr] : []), ...omitted] });
}

/** From standard input. */
export function importWorkspace(workspace: Workspace): Report {
  const stop = refuseTransfer.bind(undefined, workspace, "import");
  const spool = spoolArchive(LABEL, "export", stop, (args, streams) => tar(workspace, args, streams));
  const { status, stderr, code } = spool(["--extract", "--backup=numbered", "--preserve-permissions"]);
  const [kind, remedy] = classify({ code });
  if (status !== 0) stop(kind, `some files were not unpacked (${stderr})`, `${remedy}, and import again`);
  return makeReport("import", { notices: ["Imported. A file that was in the way is kept beside it as NAME.~1~."] });
}
