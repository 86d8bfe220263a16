import { spawn } from "node:child_process";
import { resolve } from "node:path";

export const PROJECT = resolve(__dirname, "../..");

export interface Result {
  status: number;
  out: string;
  err: string;
}

export function exec(argv: string[], { input = "", cwd = PROJECT, env = {} } = {}): Promise<Result> {
  return new Promise((done, fail) => {
    const child = spawn(argv[0], argv.slice(1), { cwd, env: { ...process.env, ...env } });
    const [out, err] = [[], []] as Buffer[][];
    child.stdout.on("data", (data) => out.push(data));
    child.stderr.on("data", (data) => err.push(data));
    child.stdin.on("error", () => undefined).end(input);
    child.on("error", fail);
    child.on("close", (status) => {
      done({ status: status ?? -1, out: Buffer.concat(out).toString(), err: Buffer.concat(err).toString() });
    });
  });
}

/** The output of a command that must work. */
export async function must(running: Promise<Result>) {
  const { status, out, err } = await running;
  if (status !== 0) throw new Error(`exit ${status}\n${out.slice(-4000)}\n${err.slice(-4000)}`);
  return out.replace(/\n$/, "");
}

export function cli(args: string[], options = {}) {
  return exec([process.execPath, `${PROJECT}/dist/lib/cli/main.js`, ...args], options);
}
