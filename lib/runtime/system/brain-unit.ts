import { randomUUID } from "node:crypto";
import type { BrainModel } from "../../model/model";
import { BRAND } from "../../posture/layout";
import { launcherOf, sessionUnits } from "../../targets/host/host-paths";
import { sandboxOf } from "../../targets/host/render/units";

/** Runs `argv` as the brain in a unit of its own, and so with the sandbox of a job and the brain's secrets. */
export function inBrainUnit(
  root: string,
  brain: BrainModel,
  argv: readonly string[],
  options: readonly string[],
): string[] {
  return [
    ...["systemd-run", "--quiet", "--wait", "--collect", "--pipe", ...options],
    `--unit=${sessionUnits(brain.name)}${randomUUID().slice(0, 8)}`,
    `--description=${BRAND} session of the brain ${brain.name}`,
    ...sandboxOf(root, brain).map((setting) => `--property=${setting}`),
    // systemd expands $NAME in a command's arguments.
    ...["--", "/bin/sh", launcherOf(brain.name), ...argv.map((one) => one.replaceAll("$", "$$$$"))],
  ];
}
