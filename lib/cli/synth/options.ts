import { quoted, refuseAny } from "../../model/faults";
import type { ContainerLayout } from "../../targets/container/image-paths";

export interface SynthOptions {
  readonly target: keyof typeof TAKEN_OPTIONS;
  readonly out: string;
  readonly brains?: string;
  readonly layout?: ContainerLayout;
  readonly baseImage?: string;
  readonly imagesOnly?: boolean;
  readonly image?: string;
  readonly adminImage?: string;
  readonly namespace?: string;
  readonly params?: string;
  readonly disk?: string;
  readonly sshKey?: string;
  readonly firstHostKey?: string;
  readonly scriptUrl?: string;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export const CONSTRUCT = "Synth";

/** Each target's own options. */
export const TAKEN_OPTIONS = {
  host: [],
  "cloud-init": ["disk", "sshKey", "firstHostKey", "scriptUrl"],
  docker: ["layout", "baseImage", "imagesOnly", "image", "adminImage", "params"],
  kubernetes: ["layout", "image", "adminImage", "namespace", "params"],
};

export function refuseUnused(options: SynthOptions): void {
  const known: string[] = ["target", "out", "brains", "json", "quiet", ...TAKEN_OPTIONS[options.target]];
  refuseAny(
    Object.keys(options)
      .filter((name) => !known.includes(name))
      .map((name) => ({
        construct: CONSTRUCT,
        field: `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`,
        problem: `has no meaning for the target ${quoted(options.target)}`,
        fix: "remove it",
      })),
  );
}
