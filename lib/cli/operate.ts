import { inMember, memberFor, membersOf } from "../transport/containers";
import { attachToHost } from "../transport/host-client";
import { withProgress } from "./progress";
import { connectionOf, placeOf, TARGET, type TargetOptions } from "./target";

/** Runs a command of the script that the last apply left on the target, on our own streams. */
export async function forward(
  options: TargetOptions,
  args: string[],
  operands: (string | undefined)[] = [],
  terminal: boolean = false,
): Promise<void> {
  const given = operands.filter((operand) => operand !== undefined);
  const all = [...args, ...(options.json ? ["--json"] : []), "--", ...given];
  const [place, isTerminal] = [placeOf(options), terminal && process.stdin.isTTY];
  if (!place) return void (process.exitCode = await attachToHost(TARGET, connectionOf(options), all, isTerminal));
  // Where each brain has its own container, each knows only its own jobs.
  const own =
    args[0] === "status" ? (await membersOf(place)).filter(({ brain, state }) => brain && state !== "suspended") : [];
  for (const member of own.length > 0 ? own : [await memberFor(place, given[0])]) {
    const { status, stderr } = await inMember(place, member, all, { attach: isTerminal ? "terminal" : "streams" });
    process.stderr.write(stderr);
    process.exitCode ||= status;
  }
}

export function runJob(brain: string, job: string, options: TargetOptions): Promise<void> {
  const work = { doing: `Running ${job} of ${brain}`, prints: true };
  return withProgress(options, work, () => forward(options, ["run"], [brain, job]));
}
