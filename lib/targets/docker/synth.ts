import type { Model, Values } from "../../model/model";
import type { Artifact } from "../artifact";
import type { ContainerLayout } from "../container/image-paths";
import { composeFiles } from "./compose";
import { buildContext, type ImageInputs } from "./context";
import { type Container, topologyOf } from "./topology";

export interface DockerInputs extends ImageInputs {
  readonly layout: ContainerLayout;
  readonly images: Partial<Record<Container["image"], string>>;
  readonly params: Values["params"];
}

/** Frozen: it starts the names of the volumes. */
export function deploymentName(id: string): string {
  return `horizon-aios-${id
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/-$/, "")}`;
}

/** In a container the base layer comes from the image, so nothing there fetches `source`, or needs its key. */
export function withoutSource({ source, ...model }: Model): Model {
  return source ? { ...model, forked: true } : model;
}

export function synthDocker(inputs: DockerInputs): Artifact[] {
  const { model, layout, params } = inputs;
  const project = deploymentName(model.id);
  const images = { admin: inputs.images.admin ?? `${project}-admin`, brain: inputs.images.brain ?? `${project}-brain` };
  return [
    ...buildContext(inputs),
    ...composeFiles(topologyOf(model, layout), { file: "compose.yaml", project, images, params }),
  ];
}
