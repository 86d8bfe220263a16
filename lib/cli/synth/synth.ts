import { refuse } from "../../model/faults";
import type { Model } from "../../model/model";
import { warningsOf } from "../../compiler/warnings";
import { writeArtifacts } from "../../transport/artifacts";
import { withDeclaration } from "../load";
import { print, printAside, printJson, printWarnings } from "../output";
import { startProgress } from "../progress";
import { CONSTRUCT, refuseUnused, type SynthOptions } from "./options";

const TARGETS = {
  host: async () => (await import("./host.js")).forHost,
  "cloud-init": async () => (await import("./cloud-init.js")).forCloudInit,
  docker: async () => (await import("./docker.js")).forDocker,
  kubernetes: async () => (await import("./kubernetes.js")).forKubernetes,
};

/** With fewer, it is over before a line of progress could be read. */
const MANY_BRAINS = 200;

function leftOut(whole: Model, { brains }: Model): string[] {
  const here = new Set(brains.map(({ name }) => name));
  const others = whole.brains.map(({ name }) => name).filter((name) => !here.has(name));
  if (others.length === 0) return [];
  const names = `${others.slice(0, 10).join(", ")}${others.length > 10 ? ` and ${others.length - 10} more` : ""}`;
  return [
    `Left out: ${names}. A brain with a BrainPod runs in that pod only, and the others elsewhere, unless --brains names them.`,
  ];
}

export async function synth(file: string, options: SynthOptions): Promise<void> {
  refuseUnused(options);
  const { target, out } = options;
  if (out === "") refuse({ construct: CONSTRUCT, field: "--out", problem: "is empty", fix: "name a folder" });
  const forTarget = await TARGETS[target]();
  const { whole, files, ...synthesis } = await withDeclaration(file, (whole) => {
    // An image holds the install's source, which git must fetch.
    const isLong = whole.brains.length >= MANY_BRAINS || (target === "docker" && whole.source !== undefined);
    const stop = isLong ? startProgress(options, { doing: `Compiling ${file} for ${target}` }) : undefined;
    try {
      const { artifacts, ...rest } = forTarget(whole, options);
      return { whole, files: writeArtifacts(out, artifacts), ...rest };
    } finally {
      stop?.();
    }
  });
  const warnings = [...warningsOf(synthesis.model), ...synthesis.warnings];
  const notices = [...(options.brains === undefined ? leftOut(whole, synthesis.model) : []), ...synthesis.notices];
  if (options.json) return printJson({ files, warnings, notices });
  print(files.join("\n"));
  printWarnings(warnings);
  printAside(notices.join("\n"));
}
