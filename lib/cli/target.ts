import { existsSync, readFileSync } from "node:fs";
import { label, refuse } from "../model/faults";
import { type Connection, parseConnection } from "../transport/connection";
import type { Place } from "../transport/containers";
import type { ProgressOptions } from "./progress";

export interface TargetOptions extends ProgressOptions {
  readonly host?: string;
  readonly local?: boolean;
  readonly port?: number;
  readonly user?: string;
  readonly identity?: string;
  readonly hostKey?: string;
  readonly sshOption?: Record<string, string>;
  readonly wait?: number;
  readonly docker?: string;
  readonly namespace?: string;
  readonly context?: string;
}

export const TARGET = "Target";

export function placeOf({ docker, namespace, context }: TargetOptions): Place | undefined {
  if (docker !== undefined) return { docker };
  return namespace === undefined ? undefined : { namespace, context };
}

/** For a line of progress. */
export function nameOf({ host, docker, namespace, inventory }: TargetOptions & { inventory?: string }): string {
  return docker ?? namespace ?? inventory ?? host ?? "this machine";
}

/** The file may be a pipe, so that a key need never be on a disk. */
export function readKey(flag: string, file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    // A key given in place of its path must not be printed.
    const construct = file.includes("PRIVATE KEY") ? TARGET : label("File", file);
    const problem = `cannot be read (${(error as NodeJS.ErrnoException).code})`;
    return refuse({ construct, field: flag, problem, fix: "give the path of the key's file" });
  }
}

/** The options that say how to log in, unchecked. */
export function loginOf({ port, user, identity, hostKey, sshOption, wait }: TargetOptions): Partial<Connection> {
  return {
    user,
    port,
    privateKey: identity === undefined ? undefined : readKey("--identity", identity),
    hostKey: hostKey !== undefined && existsSync(hostKey) ? readKey("--host-key", hostKey) : hostKey,
    sshOptions: sshOption,
    waitSeconds: wait,
  };
}

/** Undefined for this machine, which is never the default. */
export function connectionOf(options: TargetOptions): Connection | undefined {
  const { host, local } = options;
  if ((host === undefined) === (local === undefined)) {
    refuse({
      construct: TARGET,
      field: "--host",
      problem: "name exactly one machine",
      fix: "pass either --host or --local",
    });
  }
  if (host === undefined) return undefined;
  const at = host.lastIndexOf("@");
  return parseConnection(TARGET, {
    ...loginOf(options),
    host: host.slice(at + 1),
    ...(at >= 0 && { user: host.slice(0, at) }),
  });
}
