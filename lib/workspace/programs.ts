import { quote } from "shlex";
import { digestOf } from "../model/digest";
import type { BrainModel } from "../model/model";

/** A command that something calls, with its package for apt and for dnf. */
export type Requirement = [program: string, apt: string, dnf: string];

/** Shell that fills the folder that it starts in, with the commands in `bin`. It may call `stop`. */
export interface Installer {
  readonly requires: readonly Requirement[];
  readonly script: string;
}

/** A folder for each pinned harness and binary. Its name says all that it holds, so it never changes. */
export const INSTALLED = "/usr/local/lib/horizon_aios/installed";
/** In such a folder once it is whole. */
export const COMPLETE = ".complete";

export const CURL: Requirement = ["curl", "curl ca-certificates", "curl"];
export const FETCH =
  "curl --fail --silent --show-error --location --globoff --retry 3 --connect-timeout 30 --speed-time 60";

type Binary = BrainModel["binaries"][string];

export function harnessFolder(name: string, version: string): string {
  return `${INSTALLED}/${name}-${version}`;
}

export function binaryFolder(name: string, { sha256, member }: Binary): string {
  return `${INSTALLED}/${name}-${digestOf(JSON.stringify([sha256, member])).slice(0, 32)}`;
}

export function binaryPath(name: string, binary: Binary): string {
  return `${binaryFolder(name, binary)}/bin/${name}`;
}

export function npmInstaller(pinned: string, program: string): Installer {
  return {
    requires: [["npm", "npm", "npm"]],
    script: `npm install --global --prefix "$PWD" --no-audit --no-fund --loglevel=error ${pinned}
HOME=$(mktemp -d "$PWD/home.XXXXXX") bin/${program} --version
rm -rf home.*`,
  };
}

export function binaryInstaller(name: string, { url, sha256, member }: Binary): Installer {
  const isZip = /\.zip($|\?)/i.test(url);
  const unpack = (path: string): string =>
    isZip ? `unzip -p download ${quote(path)}` : `tar --extract --to-stdout --file download -- ${quote(path)}`;
  const unpackers: Requirement[] = isZip
    ? [["unzip", "unzip", "unzip"]]
    : /xz($|\?)/i.test(url)
      ? [["xz", "xz-utils", "xz"]]
      : [];
  return {
    requires: [CURL, ...(member === undefined ? [] : unpackers)],
    script: `${FETCH} --output download ${quote(url)}
found=$(sha256sum <download | cut -c-64)
[ "$found" = ${sha256} ] || stop "the download's SHA-256 is $found, and not the declared one."
mkdir bin
${member === undefined ? `mv download bin/${name}` : `${unpack(member)} >bin/${name}\nrm download`}
[ -s bin/${name} ] || stop "the program is empty, or a link in its archive. Fix: name the real file as member."
chmod 755 bin/${name}`,
  };
}
