import * as z from "zod/mini";
import { compile } from "../../lib/constructs/compile";
import type { HorizonInstall } from "../../lib/constructs/horizon-install";
import { type Fault, refuseAny } from "../../lib/model/faults";
import { anything, parse, props } from "../../lib/model/parse";
import { DEPLOY_USER } from "../../lib/targets/boot-paths";
import { cloudConfig } from "../../lib/targets/cloud-init/cloud-config";
import { device } from "../../lib/targets/cloud-init/fields";
import type { ConnectionProps, Rotation } from "./host";

export interface BootProps<Text> {
  /** Only its root is used, so a change of roster changes nothing here. */
  readonly install: HorizonInstall;
  /**
   * The device to mount at the install's root. It is formatted only if it is blank.
   * @default the brains' work is on the boot disk
   */
  readonly disk?: Text;
}

export interface Machine<Text> {
  /** The VM's address. */
  readonly host: Text;
  /** The VM's id, which is another once it is replaced. */
  readonly machine: Text;
}

/** Spread it into the arguments of a `HorizonHost`. */
export interface Access<Text> {
  readonly connection: ConnectionProps<Text, never>;
  readonly rotateHostKey: Rotation<Text>;
}

export interface KeyPair<Text> {
  readonly publicKey: Text;
  readonly privateKey: Text;
}

export interface Boot<Text> {
  readonly config: object;
  readonly publicKey: Text;
  readonly loginKey: Text;
  readonly hostKey: Text;
  readonly access: (machine: Machine<Text>) => Access<Text>;
}

/** Checks the props. `diskIsLate` says that the engine has yet to resolve the disk's path. */
export function rootOf(construct: string, args: BootProps<unknown>, diskIsLate: boolean): string {
  const faults: Fault[] = [];
  parse(props({ install: anything, disk: diskIsLate ? anything : z.optional(device) }), args, construct, faults);
  refuseAny(faults);
  return compile(args.install).root;
}

/** `newKey` has the engine make an Ed25519 pair. */
export function bootOf<Text>(root: string, disk: unknown, newKey: (name: string) => KeyPair<Text>): Boot<Text> {
  const [login, first, lasting] = [newKey("login"), newKey("first-host-key"), newKey("host-key")];
  return {
    config: cloudConfig({ root, disk, sshKey: login.publicKey, firstHostKey: first.privateKey }),
    publicKey: login.publicKey,
    loginKey: login.privateKey,
    hostKey: lasting.publicKey,
    access: ({ host, machine }) => ({
      connection: { host, user: DEPLOY_USER as Text, privateKey: login.privateKey, hostKey: lasting.publicKey },
      rotateHostKey: { machine, from: first.publicKey, privateKey: lasting.privateKey },
    }),
  };
}
