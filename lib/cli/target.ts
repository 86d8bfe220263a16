import { existsSync, readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { refuse } from "../model/faults";
import type { Selector } from "../model/selection";
import { type Connection, parseConnection } from "../transport/connection";
import type { Place } from "../transport/containers";

export interface TargetOptions {
  readonly host?: string;
  readonly local?: boolean;
  readonly port?: string;
  readonly user?: string;
  readonly identity?: string;
  readonly hostKey?: string;
  readonly sshOption?: string[];
  readonly docker?: string;
  readonly namespace?: string;
  readonly context?: string;
  readonly json?: boolean;
}

export const TARGET = "Target";

export function hostCommand(program: Command, name: string, description: string, example: string): Command {
  return program
    .command(name)
    .description(description)
    .addHelpText("after", `\nExample:\n  horizon-iac ${name} ${example}`)
    .option("--host <[user@]host>", "the host, as ssh knows it")
    .option("--local", "this machine, in place of --host")
    .option("--port <number>", "its SSH port")
    .option("--user <name>", "root, or a user with passwordless sudo")
    .option("--identity <file>", "a private key (default: your agent and SSH configuration)")
    .option("--host-key <key or file>", "its public host key (default: your known_hosts)")
    .option("--ssh-option <name=value>", "an ssh_config option; may be repeated", (one, all: string[] = []) => [
      ...all,
      one,
    ])
    .option("--json", "print the result as JSON");
}

/** A command that also serves containers and pods. */
export function anyTargetCommand(program: Command, name: string, description: string, example: string): Command {
  const onHost = ["host", "local"];
  return hostCommand(program, name, description, example)
    .addOption(
      new Option("--docker <name>", "a Compose project or a HorizonDocker, in place of --host").conflicts([
        ...onHost,
        "namespace",
      ]),
    )
    .addOption(new Option("--namespace <name>", "a Kubernetes namespace, in place of --host").conflicts(onHost))
    .addOption(
      new Option("--context <name>", "its kubectl context (default: the current one)").conflicts([...onHost, "docker"]),
    );
}

export function placeOf({ docker, namespace, context }: TargetOptions): Place | undefined {
  if (docker !== undefined) return { docker };
  return namespace === undefined ? undefined : { namespace, context };
}

export function brainsOption(): Option {
  return new Option(
    "--brains <names>",
    'the brains of this target, with commas, or "*" (default: as their BrainPods say)',
  );
}

export function selectorOf(names: string | undefined): Selector | undefined {
  return names === "*"
    ? () => true
    : names
        ?.split(",")
        .map((name) => name.trim())
        .filter(Boolean);
}

/** The options that say how to log in, unchecked. */
export function loginOf({ port, user, identity, hostKey, sshOption = [] }: TargetOptions): Partial<Connection> {
  return {
    user,
    port: port === undefined ? undefined : Number(port),
    privateKey: identity === undefined ? undefined : readFileSync(identity, "utf8"),
    hostKey: hostKey !== undefined && existsSync(hostKey) ? readFileSync(hostKey, "utf8") : hostKey,
    sshOptions: Object.fromEntries(sshOption.map((option) => option.split(/=(.*)/s, 2) as [string, string])),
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
