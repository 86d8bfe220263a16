import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { join } from "shlex";
import { readText } from "../files/text";
import { type Fault, formatFault, label, quoted, refuse, refuseAny } from "../model/faults";
import type { Model } from "../model/model";
import { type Placement, select } from "../model/selection";
import { missingValues } from "../model/values";
import { warningsOf } from "../compiler/warnings";
import type { Artifact } from "../targets/artifact";
import { DEPLOY_USER } from "../targets/boot-paths";
import { synthCloudInit } from "../targets/cloud-init/synth";
import { type ContainerLayout, LAYOUTS, valueVariable } from "../targets/container/image-paths";
import { checkDocker, checkImageNames } from "../targets/docker/checks";
import { buildContext, DEFAULT_BASE_IMAGE } from "../targets/docker/context";
import { synthDocker, withoutSource } from "../targets/docker/synth";
import { SCRIPT_NAME } from "../targets/host/host-paths";
import { synthHost } from "../targets/host/synth";
import { checkKubernetes, checkNamespace } from "../targets/kubernetes/checks";
import { type Deployment, withoutExpansion } from "../targets/kubernetes/deployment";
import { objectsOf, workloadsOf } from "../targets/kubernetes/objects";
import { applyCommand, manifestFiles } from "../targets/kubernetes/synth";
import { PARAMS_NAME } from "../targets/kubernetes/workload";
import { writeArtifacts } from "../transport/artifacts";
import { fetchFork } from "../transport/fork";
import { publicKeyOf } from "../transport/rotation";
import { keyFileOf } from "../files/ssh-login";
import { readValueMap } from "../files/value-file";
import { withDeclaration } from "./load";
import { brainsOption, selectorOf } from "./target";

interface SynthOptions {
  readonly target: keyof typeof TARGETS;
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
}

interface Synthesis {
  readonly model: Model;
  readonly artifacts: Artifact[];
  readonly warnings: Fault[];
  /** What the user does next. */
  readonly notices: string[];
}

const CONSTRUCT = "Synth";

function selected(whole: Model, placement: Placement, { brains }: SynthOptions): Model {
  return select(CONSTRUCT, whole, placement, selectorOf(brains));
}

const paramsOf = ({ params }: SynthOptions): Record<string, string> =>
  params === undefined ? {} : readValueMap("--params", params);

function forHost(whole: Model, options: SynthOptions): Synthesis {
  const model = selected(whole, "elsewhere", options);
  return { model, artifacts: synthHost(model), warnings: [], notices: [] };
}

function forCloudInit(whole: Model, options: SynthOptions): Synthesis {
  const { disk, sshKey, firstHostKey, scriptUrl } = options;
  const model = selected(whole, "elsewhere", options);
  const firstKey = firstHostKey === undefined ? undefined : publicKeyOf(CONSTRUCT, "--first-host-key", firstHostKey);
  const artifacts = synthCloudInit(CONSTRUCT, model, {
    disk,
    scriptUrl,
    sshKey: sshKey === undefined ? undefined : readText(label("File of --ssh-key", sshKey), sshKey),
    firstHostKey: firstHostKey === undefined ? undefined : keyFileOf(readFileSync(firstHostKey, "utf8")),
  });
  const apply = [
    ...["horizon-iac", "apply", "FILE", "--host", `${sshKey === undefined ? "USER" : DEPLOY_USER}@ADDRESS`],
    ...(firstKey === undefined ? [] : ["--host-key", firstKey, "--new-host-key", "KEY_FILE"]),
  ];
  const next = scriptUrl === undefined ? `Once the VM runs: ${join(apply)}` : `Publish ${SCRIPT_NAME} at that URL.`;
  return { model, artifacts, warnings: [], notices: [next] };
}

function forDocker(whole: Model, options: SynthOptions): Synthesis {
  const { layout = "shared", baseImage = DEFAULT_BASE_IMAGE, image, adminImage, out } = options;
  const [model, params] = [withoutSource(selected(whole, "elsewhere", options)), paramsOf(options)];
  if (options.imagesOnly) {
    refuseAny(checkImageNames(CONSTRUCT, { "--base-image": baseImage }));
    const artifacts = buildContext({ whole, model, fork: fetchFork(whole), baseImage });
    return { model: whole, artifacts, warnings: [], notices: [] };
  }
  const { faults, warnings } = checkDocker(model, layout);
  refuseAny([
    ...checkImageNames(CONSTRUCT, { "--base-image": baseImage, "--image": image, "--admin-image": adminImage }),
    ...faults,
  ]);
  const images = { admin: adminImage, brain: image };
  const variables = missingValues(model, { params }).map(({ field }) =>
    valueVariable(field.startsWith("params") ? "PARAM" : "SECRET", field.replace(/^\w+\./, "")),
  );
  const up = [
    "docker",
    "compose",
    "-f",
    `${out}/compose.yaml`,
    "up",
    "--build",
    "--detach",
    "--wait",
    "--remove-orphans",
  ];
  return {
    model,
    warnings,
    artifacts: synthDocker({ whole, model, fork: fetchFork(whole), baseImage, layout, images, params }),
    notices: [
      ...(variables.length > 0 ? [`Set ${variables.join(", ")} in Compose's environment.`] : []),
      `Start it with: ${join(up)}`,
    ],
  };
}

function forKubernetes(whole: Model, options: SynthOptions): Synthesis {
  const { layout = "per-brain", namespace = whole.id, image, adminImage, out } = options;
  const needed = (field: string, value: string | undefined): string =>
    value ??
    refuse({
      construct: CONSTRUCT,
      field,
      problem: "is required",
      fix: "build it from `synth --target docker`, push it, and give its name",
    });
  const images = {
    brain: layout === "shared" ? "" : needed("--image", image),
    admin: needed("--admin-image", adminImage),
  };
  const model = withoutSource(selected(whole, layout === "shared" ? "elsewhere" : "pods", options));
  const deployment: Deployment = {
    model,
    layout,
    namespace,
    images,
    params: paramsOf(options),
    literal: withoutExpansion,
  };
  const objects = objectsOf(deployment);
  const { faults, warnings } = checkKubernetes(deployment, objects);
  refuseAny([
    ...checkImageNames(CONSTRUCT, { "--image": image, "--admin-image": adminImage }),
    ...checkNamespace(CONSTRUCT, namespace),
    ...faults,
  ]);

  const create = (...args: string[]): string =>
    `Pods wait for: ${join(["kubectl", "-n", namespace, "create", ...args])}`;
  const unset = missingValues(model, deployment).flatMap(({ field }) => /^params\.(.*)/.exec(field)?.[1] ?? []);
  const notices = [
    `Apply it with: ${join(applyCommand(deployment, out))}`,
    ...workloadsOf(objects)
      .filter(({ secrets }) => secrets.length > 0)
      .map(({ name, secrets }) =>
        create("secret", "generic", name, ...secrets.map((secret) => `--from-file=${secret}=FILE`)),
      ),
    ...(unset.length > 0
      ? [create("configmap", PARAMS_NAME, ...unset.map((name) => `--from-literal=${name}=VALUE`))]
      : []),
  ];
  return { model, warnings, notices, artifacts: manifestFiles(objects) };
}

const TARGETS = {
  host: { synth: forHost, takes: [] },
  "cloud-init": { synth: forCloudInit, takes: ["disk", "sshKey", "firstHostKey", "scriptUrl"] },
  docker: { synth: forDocker, takes: ["layout", "baseImage", "imagesOnly", "image", "adminImage", "params"] },
  kubernetes: { synth: forKubernetes, takes: ["layout", "image", "adminImage", "namespace", "params"] },
} satisfies Record<string, { synth: (whole: Model, options: SynthOptions) => Synthesis; takes: string[] }>;

function refuseUnused(options: SynthOptions): void {
  const known: string[] = ["target", "out", "brains", "json", ...TARGETS[options.target].takes];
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

function leftOut(whole: Model, { brains }: Model): string[] {
  const here = new Set(brains.map(({ name }) => name));
  const others = whole.brains.map(({ name }) => name).filter((name) => !here.has(name));
  if (others.length === 0) return [];
  const names = `${others.slice(0, 10).join(", ")}${others.length > 10 ? ` and ${others.length - 10} more` : ""}`;
  return [
    `Left out: ${names}. A brain with a BrainPod runs in that pod only, and the others elsewhere, unless --brains names them.`,
  ];
}

export function addSynthCommand(program: Command): void {
  program
    .command("synth")
    .description("compile a declaration into the files of a target")
    .argument("<file>", "the declaration")
    .addOption(new Option("--target <name>", "what to compile for").choices(Object.keys(TARGETS)).makeOptionMandatory())
    .requiredOption("--out <dir>", "where to write")
    .addOption(brainsOption())
    .addOption(
      new Option(
        "--layout <name>",
        "one container for all brains, or one each (default: shared for docker, per-brain for kubernetes)",
      ).choices(LAYOUTS),
    )
    .option("--base-image <ref>", `docker: what the images are built on (default: ${DEFAULT_BASE_IMAGE})`)
    .option("--images-only", "docker: write no Compose file, as for Kubernetes")
    .option("--image <ref>", "the brain image")
    .option("--admin-image <ref>", "the admin image")
    .option("--namespace <name>", "kubernetes: the namespace (default: the install's id)")
    .option("--params <file>", "docker and kubernetes: a JSON object of name to value")
    .option("--disk <device>", "cloud-init: the disk to mount at the install's root; formatted only if blank")
    .option("--ssh-key <file>", `cloud-init: a public key that may log in as ${DEPLOY_USER}`)
    .option("--first-host-key <file>", "cloud-init: a private host key, for the first apply to replace")
    .option("--script-url <url>", "cloud-init: fetch the host script from there, and apply it")
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      "\nExample:\n  horizon-iac synth horizon.config.ts --target docker --layout per-brain --out build",
    )
    .action(async (file: string, options: SynthOptions) => {
      refuseUnused(options);
      const [whole, synthesis] = await withDeclaration(
        file,
        (model) => [model, TARGETS[options.target].synth(model, options)] as const,
      );
      const files = writeArtifacts(options.out, synthesis.artifacts);
      const warnings = [...warningsOf(synthesis.model), ...synthesis.warnings];
      const notices = [...(options.brains === undefined ? leftOut(whole, synthesis.model) : []), ...synthesis.notices];
      if (options.json) return console.log(JSON.stringify({ files, warnings, notices, faults: [] }));
      console.log(files.join("\n"));
      for (const warning of warnings) console.error(`Warning: ${formatFault(warning)}`);
      for (const notice of notices) console.error(notice);
    });
}
