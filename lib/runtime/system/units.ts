import { existsSync } from "node:fs";
import { run } from "./programs";

export function runsSystemd(): boolean {
  return existsSync("/run/systemd/system");
}

/** Whether a unit with this ActiveState is running, starting or stopping. */
export function isBusy(activeState: string = "inactive"): boolean {
  return !["inactive", "failed"].includes(activeState);
}

/** The properties of each unit, in one call. A unit that does not exist has them too. */
export function showUnits<Name extends string>(
  units: readonly string[],
  properties: readonly Name[],
): Partial<Record<Name, string>>[] {
  if (units.length === 0) return [];
  // With Id, no unit's block is empty.
  const blocks = run(["systemctl", "show", `--property=Id,${properties.join(",")}`, "--", ...units])
    .trimEnd()
    .split("\n\n");
  return blocks.map(
    (block) =>
      Object.fromEntries(block.split("\n").map((line) => line.split(/=(.*)/, 2))) as Partial<Record<Name, string>>,
  );
}
