import * as pulumi from "@pulumi/pulumi";
import * as z from "zod/mini";
import { bind, type BindingProps } from "../../lib/constructs/bind";
import { alongWith, type Fault, label, refuseAny } from "../../lib/model/faults";
import { type Model, paramNames, secretNames } from "../../lib/model/model";
import { parse, props } from "../../lib/model/parse";
import { missingValues } from "../../lib/model/values";
import { warningsOf } from "../../lib/model/warnings";
import { requireHostKey } from "../../lib/transport/connection";
import { warn, withoutStackTrace } from "./messages";

export interface ConnectionArgs {
  /** An address, or a name that your SSH configuration knows. */
  readonly host: pulumi.Input<string>;
  /** @default 22, or what your SSH configuration says */
  readonly port?: pulumi.Input<number>;
  /**
   * Root, or a user with passwordless sudo.
   * @default what your SSH configuration says
   */
  readonly user?: pulumi.Input<string>;
  /**
   * The key's content. It is kept as a secret in state, even when given as a plain string.
   * @default your SSH agent and key files
   */
  readonly privateKey?: pulumi.Input<string>;
  /** The host's public key, as `ssh-ed25519 AAAA…`. Required, unless `insecureSkipHostKeyCheck` is set. */
  readonly hostKey?: pulumi.Input<string>;
  /**
   * Send root's commands and your secrets to whoever answers at the address.
   * @default false
   */
  readonly insecureSkipHostKeyCheck?: boolean;
  /** Options of ssh_config(5), such as `ProxyJump`. */
  readonly sshOptions?: Readonly<Record<string, pulumi.Input<string>>>;
  /**
   * How long `up` waits for a new VM's SSH.
   * @default 180
   */
  readonly waitSeconds?: number;
}

export interface HorizonHostArgs extends BindingProps<pulumi.Input<string | number | boolean>> {
  /** Leave it out to provision the machine that Pulumi runs on. */
  readonly connection?: pulumi.Input<ConnectionArgs>;
  /**
   * End each apply with the proof, and fail on a violation.
   * @default true
   */
  readonly verify?: boolean;
  /**
   * Replace another install or stack that owns the host.
   * @default false
   */
  readonly takeOver?: boolean;
}

export interface HostBinding {
  readonly model: Model;
  readonly connection?: pulumi.Input<ConnectionArgs>;
  readonly params: Record<string, unknown>;
  readonly secrets: pulumi.Output<unknown>;
  /** The host script's flags that follow from the arguments. */
  readonly flags: string[];
}

const anything = z.optional(z.unknown());
const hostArgs = props({
  install: anything,
  brains: anything,
  params: anything,
  secrets: anything,
  connection: anything,
  verify: z.optional(z.boolean()),
  takeOver: z.optional(z.boolean()),
});

/** Checks all that is known before the engine resolves any output. */
export function bindHost(name: string, args: HorizonHostArgs): HostBinding {
  const construct = label("HorizonHost", name);
  const faults: Fault[] = [];
  parse(hostArgs, args, construct, faults);
  const { connection } = args;
  if ("connection" in args && !connection) {
    const fix = "give a connection, or leave the prop out to provision this very machine";
    faults.push({ construct, field: "connection", problem: "is present but undefined", fix });
  }
  const model = withoutStackTrace(() => {
    const model = alongWith(faults, () => bind(construct, args, "elsewhere"));
    refuseAny([...faults, ...missingValues(model, args)]);
    return model;
  });
  warn(warningsOf(model));

  const pick = (names: string[], values: BindingProps<unknown>["params"]): Record<string, unknown> =>
    Object.fromEntries(names.map((one) => [one, values?.[one]]));
  const checked = (given: ConnectionArgs): ConnectionArgs => withoutStackTrace(() => checkConnection(construct, given));
  const isPlain = !pulumi.Output.isInstance(connection) && !(connection instanceof Promise);
  return {
    model,
    connection: connection && (isPlain ? checked(connection) : pulumi.secret(connection).apply(checked)),
    params: pick(paramNames(model), args.params),
    secrets: pulumi.secret(pick(secretNames(model), args.secrets)),
    flags: [
      `--stack=${pulumi.getProject()}/${pulumi.getStack()}`,
      ...(args.takeOver ? ["--take-over"] : []),
      ...(args.verify === false ? ["--no-verify"] : []),
    ],
  };
}

function checkConnection(construct: string, connection: ConnectionArgs): ConnectionArgs {
  requireHostKey(construct, connection);
  const { privateKey } = connection;
  return privateKey === undefined ? connection : { ...connection, privateKey: pulumi.secret(privateKey) };
}
