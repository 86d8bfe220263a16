import * as pulumi from "@pulumi/pulumi";
import type * as Tls from "@pulumi/tls";
import { label } from "../../lib/model/faults";
import { CLOUD_CONFIG_HEADER } from "../../lib/targets/cloud-init/cloud-config";
import { parseRanges } from "../../lib/targets/cloud-init/fields";
import { type Access, bootOf, type BootProps, type Machine, rootOf } from "../binding/boot";
import { requirePeer } from "../binding/peers";
import { withoutStackTrace } from "./messages";

type Text = pulumi.Input<string>;

export type BootDataArgs = BootProps<Text>;

/** A VM's first-boot data, with the keys that let a `HorizonHost` in. */
export class BootData extends pulumi.ComponentResource {
  /** A secret, as it holds the first host key. */
  readonly userData: pulumi.Output<string>;
  /** The login's public key, for a cloud that insists on one. */
  readonly publicKey: pulumi.Output<string>;
  /** The login's private key, a secret. */
  readonly loginKey: pulumi.Output<string>;
  /** The host's public key from the first apply on. */
  readonly hostKey: pulumi.Output<string>;
  /** The arguments with which a `HorizonHost` reaches this VM. */
  readonly access: (machine: Machine<Text>) => Access<Text>;

  constructor(name: string, args: BootDataArgs, opts?: pulumi.ComponentResourceOptions) {
    const construct = label("BootData", name);
    const diskIsLate = pulumi.Output.isInstance(args.disk) || args.disk instanceof Promise;
    const root = withoutStackTrace(() => rootOf(construct, args, diskIsLate));
    const tls = withoutStackTrace(() => requirePeer<typeof Tls>(construct, "@pulumi/tls"));
    super("horizon-iac:index:BootData", name, {}, opts);

    const { config, publicKey, loginKey, hostKey, access } = bootOf<Text>(root, args.disk, (purpose) => {
      const key = new tls.PrivateKey(`${name}-${purpose}`, { algorithm: "ED25519" }, { parent: this });
      return { publicKey: key.publicKeyOpenssh, privateKey: key.privateKeyOpenssh };
    });
    this.userData = pulumi.secret(config).apply((resolved) => CLOUD_CONFIG_HEADER + JSON.stringify(resolved));
    this.publicKey = pulumi.output(publicKey);
    this.loginKey = pulumi.secret(loginKey);
    this.hostKey = pulumi.output(hostKey);
    this.access = access;
    this.registerOutputs({ publicKey: this.publicKey, hostKey: this.hostKey });
  }

  /** Reads the IPv4 ranges that a VM's firewall opens SSH to. There is no default, and the list is never empty. */
  static sshRanges(config: pulumi.Config, key: string): string[] {
    return withoutStackTrace(() => parseRanges(label("Config", config.name), key, config.get(key)));
  }
}
