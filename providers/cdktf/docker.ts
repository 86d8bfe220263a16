import { Construct } from "constructs";
import { label } from "../../lib/model/faults";
import { IMAGE } from "../../lib/targets/container/image-paths";
import { LABELS } from "../../lib/targets/container/labels";
import type { Mount } from "../../lib/targets/docker/mounts";
import { type Container, START_SECONDS, STOP_SECONDS } from "../../lib/targets/docker/topology";
import { pick } from "../binding/arguments";
import { bindDocker, type BuildProps, type DockerProps, holdsWork, labelList, scopedName } from "../binding/docker";
import { type Block, Blocks } from "./blocks";
import type { Engine, ProviderProps, Value } from "./engine";
import { imageBuilder, type Images, useDockerProvider } from "./images";
import { embed } from "./template";
import { requirePlain, secretsDigest, withValueMaps } from "./values";

export interface HorizonDockerProps extends DockerProps<Value>, ProviderProps {
  /**
   * Ready images, such as those of a `HorizonImages`.
   * @default both are built on the daemon, and not pushed
   */
  readonly images?: Images;
  /** How to build the images, when none are given. */
  readonly build?: BuildProps;
}

/** Runs a declaration on one Docker daemon. A container is healthy only once its proof has passed. */
export class DockerConstruct extends Construct {
  /** What `horizon-iac verify --docker` takes. */
  readonly deployment: string;

  constructor(engine: Engine, scope: Construct, id: string, given: HorizonDockerProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("HorizonDocker", id));
    requirePlain(blocks, given, "layout", "build", "images");
    const { dependsOn = [], ...props } = withValueMaps(blocks, given);
    const stack = engine.TerraformStack.of(this).node.id;
    const bound = bindDocker(
      blocks.construct,
      blocks.isToken(props.name) ? { ...props, name: undefined } : props,
      stack,
    );
    this.deployment = props.name ?? bound.name;
    const name = blocks.lift(this.deployment);
    const binding = { ...bound, name, labels: { ...bound.labels, [LABELS.deployment]: name } };
    blocks.warn(binding.warnings);
    useDockerProvider(blocks);

    const { install, brains, provider } = props;
    const { params, secrets, images } = blocks.lift({
      params: props.params,
      secrets: props.secrets,
      images: props.images,
    });
    const options = { provider, dependsOn };
    const labels = labelList(binding.labels);
    const obtain = images
      ? (stage: keyof Images): Block =>
          blocks.resource(`${stage}-image`, "docker_image", { name: images[stage], keep_locally: true }, options)
      : imageBuilder(blocks, { install, brains, ...props.build, ...options }, name);
    const stages = { admin: obtain("admin"), brain: binding.others.length > 0 ? obtain("brain") : undefined };

    // Terraform cannot keep a resource that leaves the program. So Docker makes the volumes with work in them itself.
    const volumes = new Map(
      binding.volumes
        .filter((volume) => !holdsWork(volume))
        .map((volume) => [
          volume,
          blocks.resource(`volume-${volume}`, "docker_volume", { name: scopedName(binding, volume), labels }, options),
        ]),
    );
    const mountOf = ({ volume, file, target, readOnly }: Mount): object => {
      const address = volumes.get(volume)?.address;
      const source = address === undefined ? scopedName(binding, volume) : embed(`${address}.name`);
      // One file of a volume is found by its path on the daemon's machine, which need not be ours.
      // With any volume option, the provider refuses a daemon before Docker 26.
      return file === undefined
        ? { target, read_only: readOnly, type: "volume", source }
        : { target, read_only: readOnly, type: "bind", source: `${embed(`${address}.mountpoint`)}/${file}` };
    };

    const networks = new Map(
      binding.networks.map(({ name, internal, options: ofDriver }) => {
        const body = {
          name: scopedName(binding, name),
          labels,
          ...(internal && { internal, ipv6: false, options: ofDriver }),
        };
        return [name, blocks.resource(`network-${name}`, "docker_network", body, options).address];
      }),
    );

    const create = (container: Container, after: Block[]): Block => {
      const network = networks.get(Object.keys(container.networks)[0] ?? "");
      const relayed = pick(container.relayedSecrets, secrets);
      const body = {
        name: `${name}-${container.name}`,
        image: embed(`${stages[container.image]?.address}.image_id`),
        restart: "unless-stopped",
        wait: true,
        wait_timeout: START_SECONDS,
        stop_timeout: STOP_SECONDS,
        destroy_grace_seconds: STOP_SECONDS,
        user: container.user,
        group_add: container.groups,
        working_dir: container.workingDir,
        read_only: container.readOnly,
        memory: container.limits?.megabytes,
        // Docker would choose this itself, and the provider then see a difference.
        memory_swap: container.limits && 2 * container.limits.megabytes,
        capabilities: { drop: ["ALL"], add: container.capabilities.map((one) => `CAP_${one}`) },
        security_opts: ["no-new-privileges:true"],
        tmpfs: container.tmpfs,
        network_mode: embed(`${network}.name`),
        networks_advanced: Object.entries(container.networks).map(([one, aliases]) => ({
          name: embed(`${networks.get(one)}.name`),
          aliases: aliases.length > 0 ? aliases : undefined,
        })),
        dns: container.dns,
        mounts: container.mounts.map(mountOf),
        env: Object.entries(container.environment).map(
          ([variable, value]) => `${variable}=${typeof value === "string" ? value : (params?.[value.param] as string)}`,
        ),
        upload: container.secrets.map((secret) => ({
          file: `${IMAGE.secrets}/${secret}`,
          content: embed(`sensitive(${blocks.expression(secrets?.[secret])})`),
        })),
        labels: labelList({
          ...container.labels,
          ...binding.labels,
          ...(container.relayedSecrets.length > 0 && {
            [LABELS.secrets]: embed(secretsDigest(blocks, `${network}.id`, relayed)),
          }),
        }),
      };
      return blocks.resource(`container-${container.name}`, "docker_container", body, { provider, dependsOn: after });
    };
    const made = new Map<string, Block>();
    for (const one of [binding.admin, ...binding.others])
      made.set(
        one.name,
        create(
          one,
          one.after.flatMap((other) => made.get(other) ?? []),
        ),
      );
  }
}
