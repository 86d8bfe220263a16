import { join } from "shlex";
import { refuseAny } from "../../model/faults";
import type { Model } from "../../model/model";
import { missingValues } from "../../model/values";
import { valueVariable } from "../../targets/container/image-paths";
import { checkDocker, checkImageNames } from "../../targets/docker/checks";
import { buildContext, DEFAULT_BASE_IMAGE } from "../../targets/docker/context";
import { synthDocker, withoutSource } from "../../targets/docker/synth";
import { fetchFork } from "../../transport/fork";
import { CONSTRUCT, type SynthOptions } from "./options";
import { paramsOf, selected, type Synthesis } from "./synthesis";

export function forDocker(whole: Model, options: SynthOptions): Synthesis {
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
