import "./require-engine";
import type * as Command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { join } from "shlex";
import { digestOf } from "../../lib/model/digest";
import { label, refuse } from "../../lib/model/faults";
import type { BrainOutput } from "../../lib/targets/host/report";
import { hostScript } from "../../lib/targets/host/host-script";
import { DEFAULT_WAIT_SECONDS, parseConnection } from "../../lib/transport/connection";
import { envelope, findReport, receiver } from "../../lib/transport/envelope";
import { bindHost, type HorizonHostArgs } from "./host-args";
import { declarationInputs } from "../binding/inputs";
import { requirePeer } from "../binding/peers";
import { withoutStackTrace } from "./messages";

export type { BrainOutput } from "../../lib/targets/host/report";
export type { ConnectionArgs, HorizonHostArgs } from "./host-args";

const { local, remote } = requirePeer<typeof Command>("horizon-iac/pulumi/command", "@pulumi/command");

/** The provider's pause between dials grows to this. */
const SECONDS_PER_DIAL = 5;

/** `HorizonHost` without a dynamic provider. `@pulumi/command` cannot read a host, so refresh shows no drift. */
export class HorizonHost extends pulumi.ComponentResource {
  /** Each brain's user, uid and workspace, by name. */
  readonly brains: pulumi.Output<Record<string, BrainOutput>>;

  constructor(name: string, args: HorizonHostArgs, opts?: pulumi.ComponentResourceOptions) {
    const { model, connection, params, secrets, flags, retire } = bindHost(name, args);
    if (args.rotateHostKey)
      withoutStackTrace(() => unsupported(name, "rotateHostKey", "needs a connection of its own"));
    // The script is a secret to the engine, so these inputs are what a diff shows.
    super("horizon-iac:command:HorizonHost", name, declarationInputs(model), opts);

    const script = hostScript(model);
    const line = (command: string): pulumi.Output<string> =>
      this.urn.apply((urn) =>
        join(receiver([command, "--json", "--values-on-stdin", ...flags, `--claim=${digestOf(urn).slice(0, 32)}`])),
      );
    const shared = {
      create: line(retire ? "destroy" : "apply"),
      update: line(retire ? "destroy" : "apply"),
      delete: retire ? undefined : line("destroy"),
      stdin: pulumi.secret({ params, secrets }).apply((values) => envelope(script, values)),
      addPreviousOutputInEnv: false,
      logging: "stderr",
    } as const;
    // In the default order, a forced replacement would end by destroying what it had just applied.
    const options = { parent: this, deleteBeforeReplace: true };
    const dial =
      connection && pulumi.secret(connection).apply((given) => withoutStackTrace(() => dialArgs(name, given)));
    const { stdout } = dial
      ? new remote.Command(name, { ...shared, connection: dial }, options)
      : new local.Command(name, shared, options);

    this.brains = pulumi.unsecret(stdout.apply((text) => ({ ...findReport(text)?.brains })));
    this.registerOutputs({ brains: this.brains });
  }
}

function unsupported(name: string, field: string, problem: string): never {
  return refuse({
    construct: label("HorizonHost", name),
    field,
    problem: `${problem}, which @pulumi/command does not support`,
    fix: 'import HorizonHost from "horizon-iac/pulumi"',
  });
}

function dialArgs(name: string, given: unknown): Command.types.input.remote.ConnectionArgs {
  const {
    sshOptions,
    identityFile,
    insecureSkipHostKeyCheck,
    waitSeconds = DEFAULT_WAIT_SECONDS,
    ...login
  } = parseConnection(label("HorizonHost", name), given);
  if (sshOptions) unsupported(name, "connection.sshOptions", "needs OpenSSH");
  if (identityFile) unsupported(name, "connection.identityFile", "needs OpenSSH");
  if (login.hostKey?.includes("\n")) unsupported(name, "connection.hostKey", "holds several keys");
  return { ...login, dialErrorLimit: Math.ceil(waitSeconds / SECONDS_PER_DIAL) };
}
