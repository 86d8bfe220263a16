import { closeSync, createReadStream, existsSync, openSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { type Command, Option } from "commander";
import { compileDeclaration } from "../compiler/compile";
import { label, refuse } from "../model/faults";
import type { Model, Values } from "../model/model";
import { type Placement, select } from "../model/selection";
import { renderReport } from "../targets/host/render/report-text";
import { EXIT, type Report } from "../targets/host/report";
import { hostScript } from "../targets/host/host-script";
import { proveContainers } from "../transport/container-proof";
import { callMember, memberFor } from "../transport/containers";
import { callHost, type HostCall } from "../transport/host-client";
import { publicKeyOf, rotateHostKey } from "../transport/rotation";
import { readValueMap } from "../files/value-file";
import { surveyFleet } from "./fleet";
import { loadModel } from "./load";
import {
  anyTargetCommand,
  brainsOption,
  connectionOf,
  hostCommand,
  placeOf,
  selectorOf,
  TARGET,
  type TargetOptions,
} from "./target";

interface RunOptions extends TargetOptions {
  readonly params?: string;
  readonly secrets?: string;
  readonly brains?: string;
  readonly takeOver?: boolean;
  readonly inventory?: string;
  readonly newHostKey?: string;
}

const RUNS = {
  plan: "list what differs between a host and its declaration",
  apply: "make a host match a declaration, then verify it",
  verify: "try each allowed and each denied access as each account",
  destroy: "retire every brain and remove the accounts; their work is kept",
};

function print({ json }: TargetOptions, report: Report): Report {
  const { out, errors } = json ? { out: `${JSON.stringify(report)}\n`, errors: "" } : renderReport(report);
  process.stdout.write(out);
  process.stderr.write(errors);
  process.exitCode = report.status;
  return report;
}

async function call(
  options: TargetOptions,
  request: Omit<HostCall, "construct" | "connection">,
  brain?: string,
): Promise<Report> {
  const place = placeOf(options);
  const { args, upload, download } = request;
  const report = place
    ? await callMember(place, await memberFor(place, brain), args, { upload, download })
    : await callHost({ construct: TARGET, connection: connectionOf(options), ...request });
  return print(options, report);
}

async function reconcile(command: string, file: string | undefined, options: RunOptions): Promise<void> {
  const whole = file === undefined ? undefined : await loadModel(file);
  const selected = (model: Model, placement: Placement): Model =>
    select(TARGET, model, placement, selectorOf(options.brains));
  const place = placeOf(options);
  if (place) {
    const declared = (model: Model) => (perBrain: boolean) =>
      selected(model, perBrain && "namespace" in place ? "pods" : "elsewhere");
    return void print(options, await proveContainers(place, whole && declared(whole)));
  }
  const read = (kind: keyof Values): Values["params"] | undefined =>
    options[kind] === undefined ? undefined : readValueMap(`--${kind}`, options[kind]);
  const values = { params: read("params"), secrets: read("secrets") };
  const { inventory, newHostKey } = options;
  if (inventory !== undefined) return surveyFleet(command, whole, values, { ...options, inventory });
  const script = whole && hostScript(selected(whole, "elsewhere"));
  await call(newHostKey === undefined ? options : await withNewHostKey(options, newHostKey), {
    script,
    args: [command, ...(options.takeOver ? ["--take-over"] : [])],
    values,
  });
}

async function withNewHostKey(options: TargetOptions, file: string): Promise<TargetOptions> {
  const connection = connectionOf(options);
  if (connection?.hostKey === undefined) {
    const fix = "give the first host key's public half with --host-key";
    refuse({ construct: TARGET, field: "--new-host-key", problem: "needs the key that it replaces", fix });
  }
  const [hostKey, privateKey] = [publicKeyOf(TARGET, "--new-host-key", file), readFileSync(file, "utf8")];
  await rotateHostKey(TARGET, { ...connection, hostKey }, { from: connection.hostKey, privateKey });
  return { ...options, hostKey };
}

/** For a command that needs to know only where the install is. */
function scriptAt(root: string): string {
  return hostScript(compileDeclaration({ id: "aios", props: { root }, brains: [], projects: [], monitors: [] }));
}

/** The commands that run on a host. */
export function addHostCommands(program: Command): void {
  for (const [name, description] of Object.entries(RUNS)) {
    const changes = name === "apply" || name === "destroy";
    const run = (name === "verify" ? anyTargetCommand : hostCommand)(
      program,
      name,
      description,
      "horizon.config.ts --host admin@aios.example.com",
    )
      .argument(
        changes ? "<file>" : "[file]",
        changes ? "the declaration" : "the declaration (default: the one last applied)",
      )
      .option("--params <file>", "a JSON object of name to value")
      .option("--secrets <file>", "the same, for secrets")
      .addOption(brainsOption())
      .action((file: string | undefined, options: RunOptions) => reconcile(name, file, options));
    if (changes) run.option("--take-over", "replace the install or stack that owns the host");
    else
      run.addOption(
        new Option("--inventory <file>", "every host of a fleet, in place of --host").conflicts([
          ...["host", "local", "docker", "namespace"],
        ]),
      );
    if (name === "apply") run.option("--new-host-key <file>", "a private key to replace the boot data's host key");
  }

  hostCommand(
    program,
    "adopt",
    "print the declaration of an install that Horizon AIOS made",
    "--host admin@aios.example.com > horizon.config.ts",
  )
    .option("--root <path>", "the install's root", "/opt/aios")
    .option("--scan <path...>", "folders outside the root that hold granted ones")
    .action(async (options: TargetOptions & { root: string; scan?: string[] }) => {
      await call(options, {
        script: scriptAt(options.root),
        args: ["adopt", ...(options.scan ?? []).map((path) => `--scan=${path}`)],
      });
    });

  anyTargetCommand(
    program,
    "export",
    "save a brain's work, live or archived, to a file",
    "code_review work.tar.gz --host admin@old.example.com",
  )
    .argument("<brain>")
    .argument("<archive>", "the .tar.gz to write")
    .option("--root <path>", "the install's root; needed once it is destroyed")
    .action(async (brain: string, archive: string, options: TargetOptions & { root?: string }) => {
      if (existsSync(archive))
        refuse({ construct: label("Archive", archive), field: "file", problem: "exists", fix: "name a new file" });
      const partial = `${archive}.${process.pid}.partial`;
      const download = openSync(partial, "wx", 0o600);
      try {
        const { status } = await call(
          options,
          {
            script: options.root && scriptAt(options.root),
            args: ["export", brain],
            download,
          },
          brain,
        );
        if (status === EXIT.clean) renameSync(partial, archive);
      } finally {
        closeSync(download);
        rmSync(partial, { force: true });
      }
    });

  anyTargetCommand(
    program,
    "import",
    "unpack an export into a brain's workspace",
    "code_review work.tar.gz --host admin@new.example.com",
  )
    .argument("<brain>")
    .argument("<archive>", "the .tar.gz that export wrote")
    .action(async (brain: string, archive: string, options: TargetOptions) => {
      statSync(archive);
      await call(options, { args: ["import", brain], upload: () => createReadStream(archive) }, brain);
    });
}
