import type { Construct } from "constructs";
import { Declared, inside } from "./declared";

export interface MonitorServiceProps {
  /**
   * When false, no monitor runs.
   * @default true
   */
  readonly enabled?: boolean;
  /** Further folders to watch, with all below them: absolute, or relative to the root. */
  readonly watch?: readonly string[];
  /**
   * Also watch inside the workspaces.
   * @default false
   */
  readonly brainFolders?: boolean;
  /**
   * How long logs are kept. 0 is for ever.
   * @default the host's AIOS_LOG_MAX_DAYS, or 30
   */
  readonly retentionDays?: number;
  /**
   * Objectives that nobody updated for this long are deleted. 0 is never.
   * @default the host's AIOS_OBJECTIVES_MAX_DAYS, or 90
   */
  readonly objectivesDays?: number;
  /**
   * The oldest handoffs are deleted until the rest fit in this. 0 is no limit.
   * @default the host's AIOS_HANDOFFS_MAX_SIZE_MB, or 0
   */
  readonly handoffsMegabytes?: number;
  /**
   * Write auditd rules that record what brains read, and are refused, under the root.
   * @default false
   */
  readonly auditReads?: boolean;
}

/** Sets up the audit monitor. An install without one gets the defaults. */
export class MonitorService extends Declared<MonitorServiceProps> {
  constructor(scope: Construct, id: string, props: MonitorServiceProps = {}) {
    super("MonitorService", inside("HorizonInstall", scope, "MonitorService", id), id, props);
  }
}
