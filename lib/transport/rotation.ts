import { spawnSync } from "node:child_process";
import * as z from "zod/mini";
import { type Fault, refuse, refuseAny } from "../model/faults";
import * as field from "../model/fields";
import { anything, parse, props } from "../model/parse";
import { BOOT } from "../targets/boot-paths";
import { type Connection, privateKey } from "./connection";
import { asRoot } from "./envelope";
import { exchange } from "./ssh";
import { keyFileOf } from "../files/ssh-login";

const rotationProps = z.object({ rotateHostKey: props({ machine: anything, from: field.hostKey, privateKey }) });

const [NOT_FROM_BOOT_DATA, WRONG_KEY] = [3, 4];

/** The key arrives on standard input. A wrong one would lock us out, so it is compared first. */
const INSTALL_KEY = `set -eu
umask 077
key=${BOOT.hostKey}
[ -e $key ] || exit ${NOT_FROM_BOOT_DATA}
trap 'rm -f $key.new' EXIT
cat >$key.new
ssh-keygen -y -P '' -f $key.new | cut -d' ' -f1,2 | grep -qxF -- "$1" || exit ${WRONG_KEY}
sync $key.new
mv $key.new $key
sync /etc/ssh
systemctl try-restart sshd.service || systemctl try-restart ssh.service`;

/**
 * Replaces the host key of the boot data, which all who can read that data know, with `connection.hostKey`.
 * Either key is trusted here, so that a run that was cut short can be repeated.
 */
export async function rotateHostKey(construct: string, connection: Connection, given: unknown): Promise<void> {
  const faults: Fault[] = [];
  const rotation = parse(rotationProps, { rotateHostKey: given }, construct, faults)?.rotateHostKey;
  if (!rotation) return refuseAny(faults);
  const { hostKey = "" } = connection;
  const { status, stderr } = await exchange(
    construct,
    { ...connection, hostKey: `${rotation.from}\n${hostKey}`.trim() },
    { argv: asRoot(["sh", "-c", INSTALL_KEY, "sh", hostKey]), input: keyFileOf(rotation.privateKey) },
  );
  const stop = (problem: string, fix: string): never => refuse({ construct, field: "rotateHostKey", problem, fix });
  if (status === NOT_FROM_BOOT_DATA) stop("this host did not get its key from our boot data", "leave it out");
  if (status === WRONG_KEY) stop("its privateKey is not that of connection.hostKey", "give both halves of one key");
  if (status !== 0) stop(`the key could not be installed (${stderr.trim()})`, "remove the cause, and run it again");
}

export function publicKeyOf(construct: string, flag: string, privateKeyFile: string): string {
  const { stdout, stderr } = spawnSync("ssh-keygen", ["-y", "-P", "", "-f", privateKeyFile], { encoding: "utf8" });
  return (
    field.hostKey.safeParse(stdout).data ??
    refuse({
      construct,
      field: flag,
      problem: `is not a usable private key (${String(stderr).trim().split(/\r?\n/).at(-1)})`,
      fix: "give a file that only you can read, as `ssh-keygen -t ed25519 -N ''` makes",
    })
  );
}
