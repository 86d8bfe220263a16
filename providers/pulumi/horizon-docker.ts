import type * as Docker from "@pulumi/docker";
import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../lib/model/digest";
import { label } from "../../lib/model/faults";
import { IMAGE } from "../../lib/targets/container/image-paths";
import { LABELS } from "../../lib/targets/container/labels";
import { type Container, START_SECONDS, STOP_SECONDS } from "../../lib/targets/docker/topology";
import { bindDocker, type BuildProps, type DockerProps, holdsWork, labelList, scopedName } from "../binding/docker";
import { requirePeer } from "../binding/peers";
import { HorizonImages, type Images } from "./horizon-images";
import { warn, withoutStackTrace } from "./messages";

export interface HorizonDockerArgs extends DockerProps<pulumi.Input<string | number | boolean>> {
  /**
   * Ready images, such as those of a `HorizonImages`.
   * @default both are built on the daemon, and not pushed
   */
  readonly images?: Images;
  /** How to build the images, when none are given. */
  readonly build?: BuildProps;
  /**
   * The daemon to use.
   * @default the default Docker provider
   */
  readonly provider?: pulumi.ProviderResource;
}

/** Runs a declaration on one Docker daemon. A container is healthy only once its proof has passed. */
export class HorizonDocker extends pulumi.ComponentResource {
  /** What `horizon-iac verify --docker` takes. */
  readonly deployment: string;
  readonly images: Images;

  constructor(name: string, args: HorizonDockerArgs, opts?: pulumi.ComponentResourceOptions) {
    const construct = label("HorizonDocker", name);
    const binding = withoutStackTrace(() => bindDocker(construct, args, pulumi.getStack()));
    const docker = withoutStackTrace(() => requirePeer<typeof Docker>(construct, "@pulumi/docker"));
    warn(binding.warnings);
    super("horizon-iac:docker:HorizonDocker", name, {}, opts);

    const { install, brains, provider } = args;
    const options = { parent: this, provider };
    const labels = labelList(binding.labels);
    this.deployment = binding.name;
    this.images =
      args.images ??
      new HorizonImages(
        name,
        { install, brains, provider, ...args.build, repository: binding.name, push: false },
        { parent: this },
      ).images;
    const volumes = new Map(
      binding.volumes.map((volume) => [
        volume,
        new docker.Volume(
          `${name}-${volume}`,
          { name: scopedName(binding, volume), labels },
          { ...options, retainOnDelete: holdsWork(volume) },
        ),
      ]),
    );

    const secretsDigest = ({ relayedSecrets }: Container): pulumi.Output<string> =>
      pulumi
        .secret(relayedSecrets.map((secret) => args.secrets?.[secret]))
        .apply((values) => digestOf(JSON.stringify(values)));

    const networks = new Map(
      binding.networks.map((network) => {
        const closed = network.internal && { internal: true, ipv6: false, options: network.options };
        const networkArgs = { name: scopedName(binding, network.name), labels, ...closed };
        return [network.name, new docker.Network(`${name}-${network.name}`, networkArgs, options)];
      }),
    );

    const create = (container: Container, dependsOn: pulumi.Resource[]): pulumi.Resource => {
      const networksAdvanced = Object.entries(container.networks).map(([one, aliases]) => ({
        name: (networks.get(one) as Docker.Network).name,
        aliases: aliases.length > 0 ? aliases : undefined,
      }));
      const containerArgs: Docker.ContainerArgs = {
        name: `${binding.name}-${container.name}`,
        image: this.images[container.image],
        restart: "unless-stopped",
        wait: true,
        waitTimeout: START_SECONDS,
        stopTimeout: STOP_SECONDS,
        destroyGraceSeconds: STOP_SECONDS,
        user: container.user,
        groupAdds: [...container.groups],
        workingDir: container.workingDir,
        readOnly: container.readOnly,
        memory: container.limits?.megabytes,
        // Docker would choose this itself, and the provider then see a difference.
        memorySwap: container.limits && 2 * container.limits.megabytes,
        capabilities: { drops: ["ALL"], adds: container.capabilities.map((one) => `CAP_${one}`) },
        securityOpts: ["no-new-privileges:true"],
        tmpfs: container.tmpfs,
        networkMode: networksAdvanced[0]?.name,
        networksAdvanced,
        dns: container.dns,
        mounts: container.mounts.map(({ volume, file, ...mount }) => {
          const { name: source, mountpoint } = volumes.get(volume) as Docker.Volume;
          // One file of a volume is found by its path on the daemon's machine, which need not be ours.
          // With any volume option, the provider refuses a daemon before Docker 26.
          return file === undefined
            ? { ...mount, type: "volume", source }
            : { ...mount, type: "bind", source: pulumi.interpolate`${mountpoint}/${file}` };
        }),
        envs: Object.entries(container.environment).map(
          ([variable, value]) =>
            pulumi.interpolate`${variable}=${typeof value === "string" ? value : args.params?.[value.param]}`,
        ),
        uploads: container.secrets.map((secret) => ({
          file: `${IMAGE.secrets}/${secret}`,
          content: pulumi.secret(pulumi.interpolate`${args.secrets?.[secret]}`),
        })),
        labels: [
          ...labelList({ ...container.labels, ...binding.labels }),
          { label: LABELS.secrets, value: secretsDigest(container) },
        ],
      };
      // Two containers of one brain would both run its jobs.
      return new docker.Container(`${name}-${container.name}`, containerArgs, {
        ...options,
        dependsOn,
        deleteBeforeReplace: true,
      });
    };
    const made = new Map<string, pulumi.Resource>();
    for (const one of [binding.admin, ...binding.others])
      made.set(
        one.name,
        create(
          one,
          one.after.flatMap((other) => made.get(other) ?? []),
        ),
      );
    this.registerOutputs({ deployment: this.deployment, images: this.images });
  }
}
