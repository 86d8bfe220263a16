import * as z from "zod/mini";
import type { BindingProps } from "../../lib/constructs/bind";
import { compile } from "../../lib/constructs/compile";
import { type Fault, refuseAny } from "../../lib/model/faults";
import type { Model } from "../../lib/model/model";
import { anything, must, props } from "../../lib/model/parse";
import { missingValues } from "../../lib/model/values";
import { warningsOf } from "../../lib/compiler/warnings";
import type { Artifact } from "../../lib/targets/artifact";
import { type ContainerLayout, LAYOUTS } from "../../lib/targets/container/image-paths";
import { LABELS } from "../../lib/targets/container/labels";
import { checkDocker, checkImageNames } from "../../lib/targets/docker/checks";
import { buildContext, DEFAULT_BASE_IMAGE } from "../../lib/targets/docker/context";
import { deploymentName, withoutSource } from "../../lib/targets/docker/synth";
import { type Topology, topologyOf } from "../../lib/targets/docker/topology";
import { fetchFork } from "../../lib/transport/fork";
import { bindProps } from "./arguments";

export interface DockerProps<Value> extends BindingProps<Value> {
  /**
   * All brains as accounts in one container, or a container for each.
   * @default "shared"
   */
  readonly layout?: ContainerLayout;
  /**
   * Starts the names of the containers, networks and volumes. Another name means other, empty volumes.
   * @default horizon-aios-INSTALL-STACK
   */
  readonly name?: string;
}

export interface BuildProps {
  /**
   * The image that ours are built on.
   * @default "debian:12-slim"
   */
  readonly baseImage?: string;
  /**
   * The platform to build for.
   * @default "linux/amd64"
   */
  readonly platform?: string;
}

export const DEFAULT_PLATFORM = "linux/amd64";
export const buildShape = { baseImage: z.optional(z.string()), platform: z.optional(z.string()) };

export interface DockerBinding extends Topology {
  readonly name: string;
  readonly model: Model;
  readonly labels: Readonly<Record<string, string>>;
  readonly warnings: readonly Fault[];
}

const name = z
  .string()
  .check(
    must(
      (text) => /^[a-z0-9][a-z0-9_-]{0,99}$/.test(text),
      "is not a Docker name",
      "use lower-case letters, digits, _ and -",
    ),
  );

export function bindDocker(
  construct: string,
  args: DockerProps<unknown> & { images?: unknown; build?: unknown },
  stack: string,
): DockerBinding {
  const own = {
    layout: z.optional(z.enum(LAYOUTS)),
    name: z.optional(name),
    images: anything,
    build: z.optional(props(buildShape)),
    provider: anything,
  };
  const { faults, ...bound } = bindProps(construct, args, own, "elsewhere");
  const [model, layout] = [withoutSource(bound.model), args.layout ?? "shared"];
  if (args.images && args.build)
    faults.push({ construct, field: "build", problem: "has no meaning beside images", fix: "remove one of them" });
  const verdict = checkDocker(model, layout);
  refuseAny([...faults, ...verdict.faults, ...missingValues(model, args)]);
  const deployment = args.name ?? deploymentName(`${model.id}-${stack}`);
  const topology = topologyOf(model, layout);
  const labels = { ...topology.admin.labels, [LABELS.deployment]: deployment };
  return { ...topology, name: deployment, model, labels, warnings: [...warningsOf(model), ...verdict.warnings] };
}

/** The build context of both images. */
export function imageContext(construct: string, args: BindingProps<unknown> & BuildProps, model: Model): Artifact[] {
  const { baseImage = DEFAULT_BASE_IMAGE } = args;
  refuseAny(checkImageNames(construct, { baseImage }));
  const whole = compile(args.install);
  return buildContext({ whole, model: withoutSource(model), fork: fetchFork(whole), baseImage });
}

/** As Compose names it, so that either can take over the other's volumes. */
export function scopedName({ name }: DockerBinding, volumeOrNetwork: string): string {
  return `${name}_${volumeOrNetwork}`;
}

/** The admin container fills the others anew at each start. */
export function holdsWork(volume: string): boolean {
  return volume !== "system" && !volume.startsWith("managed-");
}

/** As both engines' Docker providers take them. */
export function labelList(labels: Readonly<Record<string, string>>): { label: string; value: string }[] {
  return Object.entries(labels).map(([label, value]) => ({ label, value }));
}
