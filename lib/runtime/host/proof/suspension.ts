import { suspensionPath } from "../../../core/layout";
import type { Tally } from "../../../targets/access/tally";
import type { DesiredHost } from "../../../targets/host/desired/types";
import { processesOf } from "../../linux/processes";
import { attempt } from "../../linux/programs";
import { readSuspension } from "../../suspension/record";

/** A suspended brain has no process, and cannot log in. */
export function proveSuspensions({ context, brains }: DesiredHost, tally: Tally): void {
  const suspended = brains.filter(({ uid }) => readSuspension(suspensionPath(context.model.root, uid)));
  const running = new Set(processesOf(new Set(suspended.map(({ uid }) => uid)), "real").map(({ uid }) => uid));
  for (const { name, uid, about } of suspended) {
    const count = (access: string, worked: boolean): boolean =>
      tally.count(
        name,
        { path: "while suspended", access, allowed: false },
        worked ? "allowed" : "denied",
        () => about,
      );
    count("run", running.has(uid));
    count("log in", attempt(["runuser", "--user", name, "--", "true"], { timeout: 10_000 }).status === 0);
  }
}
