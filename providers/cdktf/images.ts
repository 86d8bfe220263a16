import { posix } from "node:path";
import { Construct } from "constructs";
import type { BindingProps } from "../../lib/constructs/bind";
import { digestOf } from "../../lib/model/digest";
import { label, refuseAny } from "../../lib/model/faults";
import { anything } from "../../lib/model/parse";
import { bindProps } from "../binding/arguments";
import { type BuildProps, buildShape, imageContext } from "../binding/docker";
import { addAsset } from "./assets";
import { type Block, Blocks } from "./blocks";
import type { Engine, ProviderProps } from "./engine";
import { embed } from "./template";
import { requirePlain } from "./values";

export interface Images {
  /** The reference of the image with the monitor and root's tools. */
  readonly admin: string;
  /** The reference of the image that each brain runs. */
  readonly brain: string;
}

export interface HorizonImagesProps extends Pick<BindingProps<never>, "install" | "brains">, BuildProps, ProviderProps {
  /** The images are pushed there, with the Docker provider's `registry_auth`. */
  readonly repository: string;
}

/** Terraform would look for it under `hashicorp/`. */
export function useDockerProvider({ engine, scope }: Blocks): void {
  engine.TerraformStack.of(scope).addOverride("terraform.required_providers.docker.source", "kreuzwerker/docker");
}

/** Gives a function that builds one stage. `repository` may hold stand-ins. */
export function imageBuilder(
  blocks: Blocks,
  props: Omit<HorizonImagesProps, "repository">,
  repository: string,
): (stage: keyof Images) => Block {
  const { install, brains } = props;
  const { baseImage, platform } = blocks.lift({ baseImage: props.baseImage, platform: props.platform });
  const isToken = blocks.isToken(props.baseImage);
  const { model } = bindProps(blocks.construct, { install, brains }, {}, "elsewhere");
  const files = imageContext(blocks.construct, { install, baseImage: isToken ? undefined : baseImage }, model);
  const digest = digestOf(JSON.stringify(files)).slice(0, 16);
  const paths = files.map(({ name, content }) => addAsset(blocks, `images/${digest}/${name}`, content));
  const context = posix.dirname(paths.find((path) => path.endsWith("/Dockerfile")) ?? "");
  // The provider does not look into the context, so the tag says when it has changed.
  return (target) =>
    blocks.resource(
      `${target}-image`,
      "docker_image",
      {
        name: `${repository}:${target}-${digest}`,
        keep_locally: true,
        build: { context, target, platform, build_args: isToken ? { BASE_IMAGE: baseImage } : undefined },
      },
      props,
    );
}

/** Builds the admin image and the brain image, and pushes them. */
export class ImagesConstruct extends Construct {
  /** By digest, so that what uses them is replaced when they change. */
  readonly images: Images;

  constructor(engine: Engine, scope: Construct, id: string, props: HorizonImagesProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("HorizonImages", id));
    const { construct } = blocks;
    requirePlain(blocks, props, "brains");
    const own = { ...buildShape, repository: anything, provider: anything, dependsOn: anything };
    const { faults } = bindProps(construct, props, own, "elsewhere");
    if (!props.repository)
      faults.push({ construct, field: "repository", problem: "is required", fix: "name the repository to push to" });
    refuseAny(faults);
    useDockerProvider(blocks);

    const repository = blocks.lift(props.repository);
    const build = imageBuilder(blocks, props, repository);
    const push = (stage: keyof Images): string => {
      const image = build(stage).address;
      const body = { name: embed(`${image}.name`), triggers: { id: embed(`${image}.image_id`) }, keep_remotely: true };
      const { address } = blocks.resource(`${stage}-push`, "docker_registry_image", body, props);
      return blocks.token(`${repository}@${embed(`${address}.sha256_digest`)}`);
    };
    this.images = { admin: push("admin"), brain: push("brain") };
  }
}
