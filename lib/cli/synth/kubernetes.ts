import { existsSync, readFileSync } from "node:fs";
import type { StatefulSet } from "kubernetes-types/apps/v1";
import { join } from "shlex";
import { parseAllDocuments } from "yaml";
import { type Fault, refuse } from "../../core/faults";
import type { KubernetesPatch } from "../../features/pods/patch";
import { missingValues } from "../../features/values/values";
import type { Model } from "../../model/model";
import type { Artifact } from "../../targets/artifact";
import { checkImageNames } from "../../targets/docker/checks";
import { withoutSource } from "../../targets/docker/synth";
import { checkNamespace, kubernetesTarget } from "../../targets/kubernetes/checks";
import { type Deployment, withoutExpansion } from "../../targets/kubernetes/deployment";
import { kubernetesObjects, allWorkloads } from "../../targets/kubernetes/objects";
import { storageChanges } from "../../targets/kubernetes/storage";
import { applyCommand, CLUSTER_FOLDER, KUSTOMIZATION, manifestFiles } from "../../targets/kubernetes/synth";
import { PARAMS_NAME } from "../../targets/kubernetes/workload";
import { CONSTRUCT, readParams, selectBrains, type Synthesis, type SynthOptions, validateOrThrow } from "./synthesis";

export function forKubernetes(whole: Model, options: SynthOptions, patches: readonly KubernetesPatch[]): Synthesis {
  const { layout = "per-brain", namespace = whole.id, image, adminImage, out, existingNamespace } = options;
  const fix = "build it from `synth --target docker`, push it, and give its name";
  const needed = (field: string, value: string | undefined): string =>
    value ?? refuse("required", { construct: CONSTRUCT, field, problem: "is required", fix });
  const images = {
    brain: layout === "shared" ? "" : needed("--image", image),
    admin: needed("--admin-image", adminImage),
  };
  const model = withoutSource(selectBrains(whole, layout === "shared" ? "elsewhere" : "pods", options));
  const params = readParams(options);
  const deployment: Deployment = {
    model,
    layout,
    namespace,
    existingNamespace,
    patches,
    images,
    params,
    literal: withoutExpansion,
  };
  const objects = kubernetesObjects(deployment);
  const warnings = validateOrThrow(model, kubernetesTarget(deployment, objects, { params }), [
    ...checkImageNames(CONSTRUCT, { "--image": image, "--admin-image": adminImage }),
    ...checkNamespace(CONSTRUCT, deployment),
  ]);

  const create = (...args: string[]): string =>
    `Pods wait for: ${join(["kubectl", "-n", namespace, "create", ...args])}`;
  const unset = missingValues(model, deployment).flatMap(({ field }) => /^params\.(.*)/.exec(field)?.[1] ?? []);
  const guards = join(["kubectl", "apply", "-k", `${out}/${CLUSTER_FOLDER}`]);
  const notices = [
    ...(existingNamespace ? [`First have the cluster's administrator apply the guards: ${guards}`] : []),
    `Apply it with: ${join(applyCommand(deployment, out))}`,
    ...allWorkloads(objects)
      .filter(({ secrets }) => secrets.length > 0)
      .map(({ name, secrets }) =>
        create("secret", "generic", name, ...secrets.map((secret) => `--from-file=${secret}=FILE`)),
      ),
    ...(unset.length > 0
      ? [create("configmap", PARAMS_NAME, ...unset.map((name) => `--from-literal=${name}=VALUE`))]
      : []),
  ];
  // Kustomize refuses a folder with two such files.
  const hasOwnBase = ["yaml", "yml"].some((extension) => existsSync(`${out}/kustomization.${extension}`));
  const artifacts = manifestFiles(deployment, objects).filter(({ name }) => !hasOwnBase || name !== KUSTOMIZATION);
  return {
    model,
    warnings: [...warnings, ...artifacts.flatMap((one) => storageWarnings(out, one))],
    notices,
    artifacts,
  };
}

/** Compares a manifest with what the last synth wrote there, which the cluster most likely has. */
function storageWarnings(out: string, { name, content }: Artifact): Fault[] {
  if (!existsSync(`${out}/${name}`)) return [];
  const before = readFileSync(`${out}/${name}`, "utf8");
  const sizes = (text: string): unknown => text.match(/^ +storage(ClassName)?: .*/gm)?.join();
  if (before === content || sizes(before) === sizes(content)) return [];
  const [was, is] = [before, content].map((text) =>
    parseAllDocuments(text)
      .map((one) => one.toJS() as StatefulSet | null)
      .find((one) => one?.kind === "StatefulSet"),
  );
  return was && is ? storageChanges(was, is) : [];
}
