import { type Command, InvalidArgumentError, Option } from "commander";

/**
 * An action whose module is loaded when it runs. This folder imports nothing heavy, so that help is quick and each
 * command pays only for itself.
 */
export function lazily<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => void | Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}

export function command(
  program: Command,
  name: string,
  description: string,
  ...examples: [string, ...string[]]
): Command {
  const lines = examples.map((example) => `\n  horizon-iac ${name} ${example}`.trimEnd());
  return program
    .command(name)
    .description(description)
    .addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:${lines.join("")}`);
}

export function jsonOption(description: string = "print the result, or the errors, as JSON"): Option {
  return new Option("--json", description);
}

export function quietOption(): Option {
  return new Option("-q, --quiet", "show no progress");
}

export function brainsOption(): Option {
  return new Option(
    "--brains <names>",
    'the brains of this target, with commas, or "*" (default: as their BrainPods say)',
  );
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
  };
}

function sshOption(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [name = "", value] = text.split(/=(.*)/s);
  if (value === undefined) throw new InvalidArgumentError("It takes NAME=VALUE, such as ProxyJump=bastion.");
  return { ...earlier, [name]: value };
}

export function onHost(base: Command): Command {
  return base
    .option("--host <[user@]host>", "the host, as ssh knows it")
    .option("--local", "this machine, in place of --host")
    .option("--port <number>", "its SSH port", wholeNumber(1, 65535))
    .option("--user <name>", "root, or a user with passwordless sudo")
    .option("--identity <file>", "a private key (default: your agent and SSH configuration)")
    .option("--host-key <key or file>", "its public host key (default: your known_hosts)")
    .option("--ssh-option <name=value>", "an ssh_config option; may be repeated", sshOption)
    .option("--wait <seconds>", "how long to wait for SSH to answer, as on a new VM (default: 0)", wholeNumber(0, 3600))
    .addOption(jsonOption())
    .addOption(quietOption());
}

/** For a command that also serves containers and pods. */
export function onAnyTarget(base: Command): Command {
  const host = ["host", "local"];
  return onHost(base)
    .addOption(
      new Option("--docker <name>", "a Compose project or a HorizonDocker, in place of --host").conflicts([
        ...host,
        "namespace",
      ]),
    )
    .addOption(new Option("--namespace <name>", "a Kubernetes namespace, in place of --host").conflicts(host))
    .addOption(
      new Option("--context <name>", "its kubectl context (default: the current one)").conflicts([...host, "docker"]),
    );
}
