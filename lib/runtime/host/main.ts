import { mapValues } from "../../core/collections";
import { refuse } from "../../core/faults";
import { layoutOf } from "../../core/layout";
import { EXIT, type Report } from "../../core/report";
import type { Model } from "../../model/model";
import { newestName } from "../../targets/host/state/ledger";
import { backup } from "../archives/backup";
import { restore } from "../archives/restore";
import type { Refusals } from "../audit/query";
import { sendBudgetAlerts } from "../budgets/budgets";
import { type Call, misuse } from "../commands/call";
import { runProgram } from "../commands/dispatch";
import type { Command, Runtime } from "../commands/runtime";
import { HELP } from "../commands/table";
import { refusedDirectly } from "../linux/firewall";
import { readLedger } from "../linux/ledger-store";
import { Monitor } from "../monitor/monitor";
import { adopt } from "./commands/adopt";
import { hostBudgets, hostSuspender } from "./commands/brains";
import type { Invocation } from "./commands/invocation";
import { jobFinished, jobStarted, recordOutput } from "./commands/job-hooks";
import { nightly } from "./commands/nightly";
import { findWorkspace, hostRunner } from "./commands/operate";
import { apply, destroy, plan, verify } from "./commands/reconcile";
import { dispatchOnHost, keepOnHost, logNetwork } from "./commands/services";
import { sync } from "./commands/sync";

const USAGE = `Usage: horizon_aios_provision.sh COMMAND [OPTIONS]

  plan                       List what differs from the declaration
  apply                      Make the host match it, then verify
  verify                     Try each allowed and each denied access as each account
  destroy                    Retire every brain and remove the accounts; their work is kept
  adopt                      Print the declaration of an install that Horizon AIOS made
  nightly                    Check for drift, as the drift timer does
  sync                       Fast-forward the fork, as the sync timer does
  backup                     Write the whole install to standard output, as a .tar.gz with no secret
  restore                    Read such a file from standard input onto a host that has no install
${HELP.workspace}
${HELP.audit}

For a brain's operators too, as horizon-aios COMMAND:
${HELP.runner}
${HELP.suspension}
${HELP.budgets}

  --json           Print the result as JSON
  --params FILE    A JSON object of name to value
  --secrets FILE   The same, for secrets
  --reuse-values   Take missing params and secrets from the last apply
  --take-over      Replace the install or stack that owns this host
  --no-verify      Leave the proof out of an apply
  --scan PATH      Let adopt look for grants there too; may be repeated
  --since, --until, --event, --path, --brain, --run, --others
                   The filters of audit
  --denied         Let audit list the hosts that brains were refused

Exit status: 0 clean, 2 changes pending, a rule violated or not proven, 1 error.
`;

function firewallRefusals({ root }: Model): ReturnType<Refusals> {
  const names = new Map(readLedger(layoutOf(root))?.brains.map((record) => [record.uid, newestName(record)]));
  return refusedDirectly().map(({ uid, destination }) => ({ brain: names.get(uid) ?? `${uid}`, destination }));
}

function hostRuntime(invocation: Invocation): Runtime {
  const { model, command, asOperator } = invocation;
  const [runner, budgets] = [hostRunner(invocation), hostBudgets(invocation)];
  return {
    runner,
    budgets,
    suspender: hostSuspender(invocation, runner),
    workspace: () => findWorkspace(invocation),
    audit: { model, refusals: () => firewallRefusals(model), startMonitor: () => new Monitor(model).start() },
    commands: {
      ...mapValues<(invocation: Invocation) => Report | Promise<Report>, Command>(
        { plan, apply, verify, destroy, nightly, sync, adopt },
        (perform) => ({ perform: () => perform(invocation) }),
      ),
      backup: { perform: () => backup(model) },
      restore: { perform: restore },
      triggers: { perform: () => dispatchOnHost(invocation, runner) },
      "network-log": { perform: () => logNetwork(model.root) },
      "budget-alerts": { perform: () => sendBudgetAlerts(runner, budgets).then(() => EXIT.clean) },
      "job-started": { perform: () => jobStarted(invocation, runner), operands: 2 },
      "job-output": { perform: () => recordOutput(invocation, runner), operands: 2 },
      "job-finished": { perform: () => jobFinished(invocation, runner), operands: 2 },
      "keep-task": { perform: () => keepOnHost(invocation, runner), operands: 2 },
    },
    admit: ({ forOperators }) => {
      if (asOperator && !forOperators) {
        runner.record({ event: "operator_denied", operator: runner.operator, command });
        misuse(`${command} needs an administrator`);
      }
      const [problem, fix] = [`${command} needs root`, "run it with sudo"];
      if (process.geteuid?.() !== 0) refuse("permission", { construct: "Host script", field: "user", problem, fix });
      process.umask(0o077);
    },
  };
}

/** The host script calls this with the runtime's source, its declaration and its arguments. */
export function main(program: string, model: Model, args: string[], compiled?: () => Buffer): Promise<void> {
  const asOperator = args[0] === "operate";
  const open = (call: Call): Runtime => hostRuntime({ ...call, model, program, compiled });
  return runProgram({ name: "Host", usage: USAGE, asOperator, open }, args.slice(Number(asOperator)));
}
