import type { Report } from "../core/report";
import { callContainer } from "../transport/containers";
import { callHost, type HostCall } from "../transport/host-client";
import { exchange } from "../transport/ssh";
import { withProgress, type Activity } from "./progress";
import { sshConnection, targetName, containerTarget, TARGET, type TargetOptions } from "./target";

/** Runs one command of the host script on the options' host or container, and shows its progress. */
export async function call(
  options: TargetOptions,
  work: Activity,
  request: Omit<HostCall, "construct" | "connection">,
  brain?: string,
): Promise<Report> {
  const place = containerTarget(options);
  if (place) {
    const { inContainerOf } = await import("../transport/reach.js");
    const { args, upload, download } = request;
    return withProgress(options, work, () =>
      inContainerOf(place, brain, args[0] ?? "", (member) => callContainer(place, member, args, { upload, download })),
    );
  }
  const connection = sshConnection(options);
  // Wait on a separate connection, so that the progress line can show "Waiting" and then the real work.
  if (connection?.waitSeconds) {
    await withProgress(options, { doing: `Waiting for ${targetName(options)}` }, () =>
      exchange(TARGET, connection, { argv: ["true"], input: "" }),
    );
  }
  return withProgress(options, work, () => callHost({ construct: TARGET, connection, ...request }));
}

/** The host script for an empty install at `root`, for commands that need no declaration. */
export async function scriptAt(root: string): Promise<string> {
  const { compileDeclaration } = await import("../model/compile.js");
  const { hostScript } = await import("../targets/host/host-script.js");
  return hostScript(compileDeclaration({ id: "aios", props: { root }, brains: [], projects: [], monitors: [] }));
}
