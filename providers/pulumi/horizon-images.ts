import type * as Docker from "@pulumi/docker";
import * as pulumi from "@pulumi/pulumi";
import type { BindingProps } from "../../lib/constructs/bind";
import { label, refuseAny } from "../../lib/model/faults";
import { anything } from "../../lib/model/parse";
import { writeArtifacts } from "../../lib/transport/artifacts";
import { bindProps } from "../binding/arguments";
import { type BuildProps, buildShape, DEFAULT_PLATFORM, imageContext } from "../binding/docker";
import { requirePeer } from "../binding/peers";
import { withoutStackTrace } from "./messages";

export interface Images {
  /** The reference of the image with the monitor and root's tools. */
  readonly admin: pulumi.Input<string>;
  /** The reference of the image that each brain runs. */
  readonly brain: pulumi.Input<string>;
}

export interface HorizonImagesArgs extends Pick<BindingProps<never>, "install" | "brains">, BuildProps {
  /** The images are this with the tags `admin` and `brain`. */
  readonly repository: pulumi.Input<string>;
  /**
   * Push the images to the repository.
   * @default true
   */
  readonly push?: boolean;
  /**
   * The login for the push.
   * @default your Docker login
   */
  readonly registry?: pulumi.Input<{
    server?: pulumi.Input<string>;
    username?: pulumi.Input<string>;
    password?: pulumi.Input<string>;
  }>;
  /**
   * The daemon to use.
   * @default the default Docker provider
   */
  readonly provider?: pulumi.ProviderResource;
}

/** Builds the admin image and the brain image. */
export class HorizonImages extends pulumi.ComponentResource {
  /** By digest, so that what uses them is replaced when they change. */
  readonly images: { readonly admin: pulumi.Output<string>; readonly brain: pulumi.Output<string> };

  constructor(name: string, args: HorizonImagesArgs, opts?: pulumi.ComponentResourceOptions) {
    const construct = label("HorizonImages", name);
    // Relative, so that the input is the same on every machine.
    const context = `.horizon-iac/${pulumi.getStack()}/${encodeURIComponent(name)}`;
    const docker = withoutStackTrace(() => {
      const own = { ...buildShape, repository: anything, push: anything, registry: anything, provider: anything };
      const { model, faults } = bindProps(construct, args, own, "elsewhere");
      if (!args.repository)
        faults.push({ construct, field: "repository", problem: "is required", fix: "name the repository to push to" });
      refuseAny(faults);
      writeArtifacts(context, imageContext(construct, args, model));
      return requirePeer<typeof Docker>(construct, "@pulumi/docker");
    });
    super("horizon-iac:docker:HorizonImages", name, {}, opts);

    const build = (target: keyof Images): pulumi.Output<string> =>
      new docker.Image(
        `${name}-${target}`,
        {
          imageName: pulumi.interpolate`${args.repository}:${target}`,
          build: { context, dockerfile: `${context}/Dockerfile`, target, platform: args.platform ?? DEFAULT_PLATFORM },
          skipPush: args.push === false,
          registry: args.registry,
        },
        { parent: this, provider: args.provider },
      ).repoDigest;
    this.images = { admin: build("admin"), brain: build("brain") };
    this.registerOutputs({ images: this.images });
  }
}
