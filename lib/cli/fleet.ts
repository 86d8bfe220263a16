import pLimit from "p-limit";
import { readInventory } from "../documents/inventory";
import { type Assignment, planRollout } from "../fleet/rollout";
import type { InventoryHost } from "../fleet/inventory";
import { isHorizonError, label, refuse } from "../model/faults";
import { type Model, secretNames, type Values } from "../model/model";
import { select } from "../model/selection";
import { printable, renderReport, resultLine, table } from "../targets/host/render/report-text";
import { EXIT, type Report, reportOf } from "../targets/host/report";
import { hostScript } from "../targets/host/host-script";
import { parseConnection } from "../transport/connection";
import { callHost } from "../transport/host-client";
import { print, printJson } from "./output";
import { withProgress, type Work } from "./progress";
import { selectorOf } from "./selector";
import { loginOf, type TargetOptions } from "./target";

export interface FleetOptions extends TargetOptions {
  readonly inventory: string;
  readonly brains?: string;
}

const HOSTS_AT_ONCE = 10;

/** Runs `plan` or `verify` on each host of an inventory. A host that fails is a row of the report. */
export async function surveyFleet(
  command: string,
  work: Work,
  whole: Model | undefined,
  values: Partial<Values>,
  options: FleetOptions,
): Promise<void> {
  const { hosts: listed } = readInventory(options.inventory);
  const construct = label("Inventory", options.inventory);
  if (values.secrets && !whole) {
    const fix = "name the declaration, or leave it out to use each host's own";
    refuse({ construct, field: "--secrets", problem: "would send every secret to every host", fix });
  }
  const login = loginOf(options);
  const assignments: Assignment<InventoryHost>[] = whole
    ? planRollout(construct, whole, listed, { brains: selectorOf(options.brains), port: login.port }).flat()
    : listed.map((host) => ({ host: { ...host, host: host.host ?? host.name }, brains: [] }));

  async function survey({ host: entry, brains }: Assignment<InventoryHost>): Promise<Report> {
    const { name, host, port = login.port, user = login.user, hostKey = login.hostKey, params } = entry;
    const construct = label("Host", name);
    const model = whole && select(construct, whole, "elsewhere", brains);
    const needed = model ? secretNames(model) : [];
    const secrets = Object.fromEntries(Object.entries(values.secrets ?? {}).filter(([one]) => needed.includes(one)));
    try {
      return await callHost({
        construct,
        connection: parseConnection(construct, { ...login, host, port, user, hostKey }),
        script: model && hostScript(model),
        args: [command],
        values: { secrets, params: { ...values.params, ...params } },
      });
    } catch (error) {
      if (!isHorizonError(error)) throw error;
      return reportOf(command, { status: EXIT.error, faults: error.faults });
    }
  }
  const inTurn = pLimit(HOSTS_AT_ONCE);
  const live = assignments.filter(({ host }) => !host.retire);
  const extent = (): string => `${done} of ${live.length} hosts done`;
  let done = 0;
  async function row(assignment: Assignment<InventoryHost>): Promise<Report & { name: string }> {
    const report = await inTurn(survey, assignment);
    done += 1;
    return { name: assignment.host.name, ...report };
  }
  const hosts = await withProgress(options, { ...work, extent }, () => Promise.all(live.map(row)));

  const status = [EXIT.error, EXIT.pending].find((bad) => hosts.some((host) => host.status === bad)) ?? EXIT.clean;
  process.exitCode = status;
  if (options.json) return printJson({ command, status, hosts });
  for (const report of hosts.filter((host) => host.status !== EXIT.clean || host.notices.length > 0)) {
    const { out, errors } = renderReport(report);
    print(`== ${report.name}\n${out}${errors}\n`);
  }
  const rows = hosts.map((report) => [report.name, resultLine(report)]);
  print(printable(table([["HOST", "RESULT"], ...rows])));
}
