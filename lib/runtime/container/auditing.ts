import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import type { Model } from "../../model/model";
import { layoutOf, ownLogFolders } from "../../posture/layout";
import { IMAGE } from "../../targets/container/image-paths";
import { EXIT, reportOf } from "../../targets/host/report";
import { audit } from "../audit/query";
import { prune } from "../audit/retention";
import { parseInvocation } from "../commands/invocation";
import { Monitor } from "../monitor/monitor";
import type { Watch } from "../monitor/scope";
import type { Command } from "./site";
import { ourselves, type Supervisor } from "./supervisor";

const MONITOR_PAUSE = 2_000;

const markReady = (): void => writeFileSync(IMAGE.adminReady, "");
export const markUnready = (): void => rmSync(IMAGE.adminReady, { force: true });

/** The commands of any admin container. */
export function auditCommands(model: Model, watches: readonly Watch[]): Record<string, Command> {
  const { logs } = layoutOf(model.root);
  return {
    monitor: () => {
      process.title = "horizon_aios_monitor";
      process.umask(0o077);
      for (const folder of ownLogFolders(logs)) mkdirSync(folder, { recursive: true });
      new Monitor(model, watches).start();
      markReady();
      return EXIT.clean;
    },
    prune: () => reportOf("prune", { notices: [`Deleted ${prune(model)} files.`] }),
    audit: ({ args }) => audit(logs, parseInvocation("", model, [...args]).options),
  };
}

/** The container is healthy while its monitor runs. */
export function superviseMonitor(supervisor: Supervisor, { monitor }: Model): void {
  if (!monitor.enabled) return markReady();
  supervisor.keep(ourselves("monitor"), MONITOR_PAUSE, markUnready);
  supervisor.schedule(ourselves("prune"), "0 4 * * *");
}
