import { chmodSync, chownSync, copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { type JobModel, type Model, secretUsesOf } from "../../model/model";
import { uidOf, uidOfBrain } from "../../model/uid";
import { BRAND, stateFolderOf } from "../../posture/layout";
import { IMAGE } from "../../targets/container/image-paths";
import { HOST, launcherOf } from "../../targets/host/host-paths";
import { EXIT } from "../../targets/host/report";
import { isJudged } from "../../workspace/load-line";
import { recordActivity } from "../audit/chain";
import { watchesOf } from "../monitor/scope";
import { observeAccounts } from "../observe/accounts";
import { asAccount, run } from "../system/programs";
import { auditCommands, markUnready, superviseMonitor } from "./auditing";
import { operatorCommands } from "./operate";
import { attach, type Command, type Site, stopContainer } from "./site";
import { Supervisor } from "./supervisor";
import { adminValues } from "./values";

/** Brains can pass through it, each to the folder of its own run. */
const CREDENTIALS = "/run/horizon_aios_credentials";
const HOST_COMMANDS = ["plan", "verify", "nightly", "export", "import"];

const hostScript = (...args: readonly string[]): string[] => ["sh", IMAGE.script, ...args];

function sharedSite(model: Model): Site {
  return {
    install: model,
    brains: model.brains,
    state: stateFolderOf(model.root),
    judges: (job) => isJudged(model, job as JobModel),
    record: (fields) => recordActivity(model.root, [fields]),
    values: () => adminValues(model, true),
    launch: (brain, job, terminal) => {
      const uid = uidOfBrain(model.brains.find(({ name }) => name === brain.name) ?? brain);
      const folder = mkdtempSync(`${CREDENTIALS}/`);
      for (const { secret } of secretUsesOf(brain, job)) {
        copyFileSync(`${HOST.secrets}/${secret}`, `${folder}/${secret}`);
        chownSync(`${folder}/${secret}`, 0, uid);
        chmodSync(`${folder}/${secret}`, 0o640);
      }
      chownSync(folder, 0, uid);
      chmodSync(folder, 0o750);
      const launcher = ["sh", "-c", 'umask 077; exec sh "$@"', "sh", launcherOf(brain.name, job?.name)];
      // None of the brain's variables reach a program that is still root: its launcher sets them.
      const { PATH, TERM, LANG } = process.env;
      return {
        // A terminal of its own keeps the brain from typing into root's.
        argv: terminal
          ? ["runuser", "--pty", "--user", brain.name, "--", ...launcher]
          : asAccount({ uid, gid: uid }, launcher),
        env: {
          PATH,
          TERM,
          LANG,
          USER: brain.name,
          LOGNAME: brain.name,
          SHELL: "/bin/bash",
          CREDENTIALS_DIRECTORY: folder,
        },
        end: () => rmSync(folder, { recursive: true, force: true }),
      };
    },
  };
}

/** A host has its humans already. Here they are made, with uids that stay the same in each new container. */
function addHumans({ humans }: Model): void {
  const { users } = observeAccounts(humans);
  for (const name of humans.filter((one) => !users.has(one))) {
    const id = `${uidOf(name)}`;
    run(["groupadd", "--force", "--gid", id, name]);
    const noSubordinates = ["--key", "SUB_UID_COUNT=0", "--key", "SUB_GID_COUNT=0"];
    run([
      "useradd",
      "-l",
      "--create-home",
      ...noSubordinates,
      "--uid",
      id,
      "--gid",
      id,
      "--comment",
      `Operator of ${BRAND}`,
      "--shell",
      "/bin/bash",
      name,
    ]);
  }
}

/** Converges the volumes and the accounts with the host's own reconciler. Nothing runs unless the proof passes. */
function serve(model: Model, site: Site, command: readonly string[]): number {
  if (process.geteuid?.() !== 0)
    stopContainer(
      "user",
      "the shared layout makes accounts, and so needs root",
      "run it as root, or use the per-brain layout",
    );
  markUnready();
  const input = JSON.stringify(adminValues(model, true));
  addHumans(model);
  const status = attach(hostScript("apply", "--values-on-stdin"), {
    input,
    stdio: ["pipe", command.length > 0 ? 2 : 1, 2],
  });
  if (status !== EXIT.clean) return status;
  rmSync(CREDENTIALS, { recursive: true, force: true });
  mkdirSync(CREDENTIALS);
  chmodSync(CREDENTIALS, 0o711);

  const supervisor = new Supervisor();
  superviseMonitor(supervisor, model);
  supervisor.runJobsOf(site);
  const [hour, minute] = model.driftCheck?.at.split(":").map(Number) ?? [];
  if (hour !== undefined) supervisor.schedule(hostScript("nightly"), `${minute} ${hour} * * *`);
  if (command.length > 0) supervisor.lead(command);
  return EXIT.clean;
}

/** The container that holds all brains, as accounts. */
export function sharedCommands(model: Model): Record<string, Command> {
  const site = sharedSite(model);
  const forward: Command = ({ args }) => attach(hostScript(...args));
  return {
    serve: ({ operands }) => serve(model, site, operands),
    ...operatorCommands(site),
    ...auditCommands(model, watchesOf(model)),
    ...Object.fromEntries(HOST_COMMANDS.map((name) => [name, forward])),
    apply: ({ args }) => attach(hostScript(...args, "--reuse-values")),
  };
}
