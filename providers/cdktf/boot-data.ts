import { Construct } from "constructs";
import { label } from "../../lib/model/faults";
import { CLOUD_CONFIG_HEADER } from "../../lib/targets/cloud-init/cloud-config";
import { type Access, bootOf, type BootProps, type Machine, rootOf } from "../binding/boot";
import { Blocks } from "./blocks";
import type { Engine } from "./engine";
import { embed } from "./template";

export type BootDataProps = BootProps<string>;

/** A VM's first-boot data, with the keys that let a `HorizonHost` in. It needs the provider `hashicorp/tls`. */
export class BootDataConstruct extends Construct {
  /** Sensitive, as it holds the first host key. */
  readonly userData: string;
  /** The login's public key, for a cloud that insists on one. */
  readonly publicKey: string;
  /** The login's private key, which is sensitive. */
  readonly loginKey: string;
  /** The host's public key from the first apply on. */
  readonly hostKey: string;
  /** The arguments with which a `HorizonHost` reaches this VM. */
  readonly access: (machine: Machine<string>) => Access<string>;

  constructor(engine: Engine, scope: Construct, id: string, props: BootDataProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("BootData", id));
    const root = rootOf(blocks.construct, props, blocks.isToken(props.disk));
    const { config, publicKey, loginKey, hostKey, access } = bootOf(root, props.disk, (purpose) => {
      const { address } = blocks.resource(purpose, "tls_private_key", { algorithm: "ED25519" });
      const half = (name: string): string => blocks.token(embed(`${address}.${name}_key_openssh`));
      return { publicKey: half("public"), privateKey: half("private") };
    });
    this.userData = blocks.token(CLOUD_CONFIG_HEADER + embed(`jsonencode(${blocks.expression(blocks.lift(config))})`));
    this.publicKey = publicKey;
    this.loginKey = loginKey;
    this.hostKey = hostKey;
    this.access = access;
  }
}
