import { layoutOf, workspaceOf } from "../../posture/layout";
import { workspaceKey } from "../../targets/host/desired/workspaces";
import type { Report } from "../../targets/host/report";
import { statPath } from "../system/descriptors";
import { readLedger } from "../system/ledger-store";
import { lockHost } from "../system/lock";
import { asAccount } from "../system/programs";
import { packWork, stopTransfer, unpackWork, type Work } from "../system/work-archive";
import { type Invocation, misuse } from "./invocation";

function workOf({ model, operands }: Invocation, command: "export" | "import"): Work {
  const brain = operands[0] ?? misuse(`${command} needs a brain's name`);
  const stop = (problem: string): never => stopTransfer(brain, command, problem, "declare the brain, and apply first");
  lockHost("read");
  const layout = layoutOf(model.root);
  const ledger = readLedger(layout);
  const record = ledger?.brains.find(({ names }) => names.includes(brain));
  const folder = record?.retired ? `${layout.archive}/${brain}` : workspaceOf(model.root, brain);
  if (!ledger || !record || !statPath(folder)) return stop("this host holds no work of it");
  if (record.retired && command === "import") stop("it is retired here");

  const prefix = workspaceKey(record.uid, "");
  const managed = Object.keys(ledger.files).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  return { brain, folder, managed, asBrain: (argv) => asAccount(record, argv, "clear") };
}

export function exportWork(invocation: Invocation): Report {
  return packWork(workOf(invocation, "export"));
}

export function importWork(invocation: Invocation): Report {
  return unpackWork(workOf(invocation, "import"));
}
