import type { Report } from "../targets/host/report";
import { callMember, memberFor } from "../transport/containers";
import { callHost, type HostCall } from "../transport/host-client";
import { exchange } from "../transport/ssh";
import { withProgress, type Work } from "./progress";
import { connectionOf, nameOf, placeOf, TARGET, type TargetOptions } from "./target";

/** Runs one command of the host script on the options' host or container, and shows its progress. */
export async function call(
  options: TargetOptions,
  work: Work,
  request: Omit<HostCall, "construct" | "connection">,
  brain?: string,
): Promise<Report> {
  const place = placeOf(options);
  if (place) {
    const { args, upload, download } = request;
    return withProgress(options, work, async () =>
      callMember(place, await memberFor(place, brain), args, { upload, download }),
    );
  }
  const connection = connectionOf(options);
  // A connection of its own tells the wait from the work.
  if (connection?.waitSeconds) {
    await withProgress(options, { doing: `Waiting for ${nameOf(options)}` }, () =>
      exchange(TARGET, connection, { argv: ["true"], input: "" }),
    );
  }
  return withProgress(options, work, () => callHost({ construct: TARGET, connection, ...request }));
}
