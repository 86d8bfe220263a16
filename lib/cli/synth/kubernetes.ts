import { join } from "shlex";
import { refuse, refuseAny } from "../../model/faults";
import type { Model } from "../../model/model";
import { missingValues } from "../../model/values";
import { checkImageNames } from "../../targets/docker/checks";
import { withoutSource } from "../../targets/docker/synth";
import { checkKubernetes, checkNamespace } from "../../targets/kubernetes/checks";
import { type Deployment, withoutExpansion } from "../../targets/kubernetes/deployment";
import { objectsOf, workloadsOf } from "../../targets/kubernetes/objects";
import { applyCommand, manifestFiles } from "../../targets/kubernetes/synth";
import { PARAMS_NAME } from "../../targets/kubernetes/workload";
import { CONSTRUCT, type SynthOptions } from "./options";
import { paramsOf, selected, type Synthesis } from "./synthesis";

export function forKubernetes(whole: Model, options: SynthOptions): Synthesis {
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
