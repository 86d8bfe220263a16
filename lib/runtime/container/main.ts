import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { own } from "../../model/collections";
import { isHorizonError, quoted } from "../../model/faults";
import type { Model } from "../../model/model";
import type { BrainSpec } from "../../targets/container/brain-spec";
import type { CompanionSpec } from "../../targets/container/companion";
import { installDigest } from "../../targets/container/digests";
import { DIGEST_VARIABLE, IMAGE, LAYOUT_VARIABLE, SPEC_VERSION } from "../../targets/container/image-paths";
import { EXIT, type Report, reportOf } from "../../targets/host/report";
import { finish } from "../commands/finish";
import { adminCommands } from "./admin";
import { companionCommands } from "./companion";
import { ownCommands } from "./own";
import { sharedCommands } from "./shared";
import { type Call, type Command, stopContainer } from "./site";
import { readBrainLayer, writableByOwner, writeTree } from "./tree";

const USAGE = `Usage: horizon-aios COMMAND [--json]

Where brains run:
  verify                     Try each allowed and each denied access
  status                     Show the jobs and their last results
  run BRAIN JOB              Run a job now, and wait for it
  watch, approve, cancel     With BRAIN TASK, in a brain's own container: steer a long task
  shell BRAIN [-- COMMAND]   Open a shell as the brain, with its secrets
  harness BRAIN [-- ARGS]    Open its harness
  export BRAIN, import BRAIN A brain's work as a .tar.gz, on standard output or input

In the admin container:
  audit                      Filter and summarise the audit records, or check them with --verify
  plan, apply                In the shared layout: list and repair drift

Exit status: 0 clean, 2 changes pending or a rule violated, 1 error.
`;

const readJson = <T>(path: string): T => JSON.parse(readFileSync(path, "utf8")) as T;

function readSpec<Spec extends { version: number }>(path: string): Spec {
  const spec = readJson<Spec>(path);
  if (spec.version === SPEC_VERSION) return spec;
  return stopContainer("image", "it is from another version of horizon-iac than its managed files", "build it again");
}

/** The brain image's last build step. */
function unpack(): number {
  const { root, entries } = readBrainLayer();
  process.umask(0o022);
  mkdirSync(posix.dirname(root), { recursive: true });
  writeTree(entries.map(writableByOwner));
  return EXIT.clean;
}

/** `digest` lets `verify` tell whether the container was told the user's declaration. */
function withDigest(digest: string, commands: Record<string, Command>): Record<string, Command> {
  const verify: Command = (call) => {
    const [expected = digest] = call.operands;
    if (expected === digest)
      return (commands.verify as Command)({ ...call, args: call.args.filter((one) => one !== expected) });
    const finding = {
      who: "-",
      path: "-",
      access: "declaration",
      expected: "current",
      seen: "different",
      declaration: "-",
    };
    return reportOf("verify", { status: EXIT.pending, proof: { accounts: [], violations: 1, findings: [finding] } });
  };
  return { ...commands, verify };
}

/** What is mounted says which kind of container this is. */
function commandsHere(): Record<string, Command> {
  if (existsSync(IMAGE.brainSpec)) {
    const spec = readSpec<BrainSpec>(IMAGE.brainSpec);
    return withDigest(spec.digest, ownCommands(spec));
  }
  if (existsSync(IMAGE.companionSpec)) {
    const spec = readSpec<CompanionSpec>(IMAGE.companionSpec);
    return withDigest(spec.digest, companionCommands(spec));
  }
  if (existsSync(IMAGE.adminSpec)) return adminCommands(readJson<Model>(IMAGE.adminSpec));
  if (!existsSync(IMAGE.admin))
    stopContainer(
      "mounts",
      "the brain image has no managed files mounted",
      "start it with what `horizon-iac synth` writes",
    );
  if (!existsSync(IMAGE.declaration)) stopContainer("user", "this needs root", "run it as root");
  const model = readJson<Model>(IMAGE.declaration);
  const digest = installDigest(model);
  if ((process.env[DIGEST_VARIABLE] ?? digest) !== digest)
    stopContainer(
      "image",
      "it was built from another declaration, or with other brains",
      "build it again, with the same brains",
    );
  if (process.env[LAYOUT_VARIABLE] === "per-brain") return adminCommands(model);
  return withDigest(digest, sharedCommands(model));
}

async function dispatch(call: Call): Promise<Report | number> {
  try {
    if (call.command === "unpack") return unpack();
    const command =
      own(commandsHere(), call.command) ??
      stopContainer("arguments", `it has no command ${quoted(call.command)}`, "see --help");
    return await command(call);
  } catch (error) {
    if (!isHorizonError(error)) throw error;
    return reportOf(call.command, { status: EXIT.error, faults: error.faults });
  }
}

async function main(args: string[]): Promise<void> {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const flags = args.slice(0, end).filter((one) => one.startsWith("-"));
  if (flags.includes("--help") || flags.includes("-h")) return void process.stdout.write(USAGE);
  const [command = "", ...operands] = [
    ...args.slice(0, end).filter((one) => !flags.includes(one)),
    ...args.slice(end + 1),
  ];
  const json = flags.includes("--json");
  finish(await dispatch({ command, operands, json, args }), json);
}

void main(process.argv.slice(2));
