import { scriptAt } from "./bare-script";
import { call } from "./call";
import { printReport } from "./output";
import { nameOf, type TargetOptions } from "./target";

export async function adopt(options: TargetOptions & { root: string; scan?: string[] }): Promise<void> {
  const args = ["adopt", ...(options.scan ?? []).map((path) => `--scan=${path}`)];
  const work = { doing: `Reading the install on ${nameOf(options)}` };
  printReport(options, await call(options, work, { script: scriptAt(options.root), args }));
}
