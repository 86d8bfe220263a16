import { mapValues, own } from "../../core/collections";
import { digestOf } from "../../core/text";
import type { Param, Values } from "../../features/values/references";
import { valueVariable } from "../../features/values/values";
import type { Model } from "../../model/model";
import { type Artifact, textArtifact } from "../artifact";
import { yamlArtifact } from "../yaml-artifact";
import { type ContainerLayout, IMAGE, LABELS } from "../container/image-paths";
import { buildContext, type ImageInputs } from "./context";
import type { Folders } from "./folders";
import type { Mount } from "./mounts";
import { type Container, dockerTopology, HEALTH_CHECKS, terraformName } from "./topology";

export interface DockerInputs extends ImageInputs {
  readonly layout: ContainerLayout;
  readonly images: Partial<Record<Container["image"], string>>;
  /** Compose reads a param that is missing here from the environment, at `up`. */
  readonly params: Values["params"];
  readonly folders: Folders;
}

/** Frozen, since it is the prefix of the volumes' names. */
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
  return [...buildContext(inputs), ...composeFiles(inputs)];
}

const COMPOSE_FILE = "compose.yaml";
/** Compose interpolates every string. */
const literal = (text: string): string => text.replaceAll("$", "$$$$");
const DEPLOYMENT = { [LABELS.deployment]: "${COMPOSE_PROJECT_NAME}" };

/**
 * Compose cannot mount one file of a volume, so it takes a copy that lies beside the Compose file. The content names
 * the copy, so that a container that restarts before the next `up` still finds its own.
 */
function copyPath({ files }: Container, file: string): string {
  return `managed/${digestOf(files[file] ?? "").slice(0, 32)}`;
}

function composeMount(container: Container, { volume, target, readOnly, file, folder }: Mount): object {
  const path = file === undefined ? folder : `./${copyPath(container, file)}`;
  const source =
    path === undefined
      ? { type: "volume", source: volume, volume: { nocopy: true } }
      : { type: "bind", source: literal(path), bind: { create_host_path: false } };
  return { ...source, target: literal(target), read_only: readOnly };
}

function composeService(container: Container, builds: boolean, { model, images, params }: DockerInputs): object {
  const { image, secrets } = container;
  const { test, interval, startPeriod } = HEALTH_CHECKS[image];
  const { restart, stopTimeout, memory, capabilities, securityOpts, tmpfs, dns, ...rest } = container.settings;
  const sameAsTerraform = Object.entries(rest).map(
    ([name, value]) => [terraformName(name), typeof value === "string" ? literal(value) : value] as const,
  );
  const composeValue = (value: string | Param): string => {
    const text = typeof value === "string" ? value : own(params, value.param);
    return text === undefined
      ? `\${${valueVariable("PARAM", (value as Param).param)}?give the param's value}`
      : literal(text);
  };
  return {
    image: `\${HORIZON_${image.toUpperCase()}_IMAGE:-${images[image] ?? `${deploymentName(model.id)}-${image}`}}`,
    build: builds ? { context: ".", target: image } : undefined,
    depends_on: Object.fromEntries(container.after.map((other) => [other, { condition: "service_healthy" }])),
    // An image in the OCI format, as Podman builds it, has no health check of its own.
    healthcheck: { test: ["CMD", ...test], interval, start_period: startPeriod },
    restart,
    stop_grace_period: `${stopTimeout}s`,
    ...Object.fromEntries(sameAsTerraform),
    mem_limit: memory && `${memory}m`,
    pids_limit: container.pidsLimit,
    cap_drop: capabilities.drops,
    cap_add: capabilities.adds,
    security_opt: securityOpts,
    tmpfs: Object.entries(tmpfs).map((pair) => pair.join(":")),
    volumes: container.mounts.map((mount) => composeMount(container, mount)),
    networks: mapValues(container.networks, (aliases) => ({ aliases })),
    dns,
    environment: mapValues(container.environment, composeValue),
    secrets: secrets.map((source) => ({ source, target: `${IMAGE.secrets}/${source}` })),
    labels: { ...container.labels, ...DEPLOYMENT },
  };
}

function composeFiles(inputs: DockerInputs): Artifact[] {
  const { admin, others, networks, volumes } = dockerTopology(inputs.model, inputs.layout, inputs.folders);
  const containers = [admin, ...others];
  const labels = { ...admin.labels, ...DEPLOYMENT };
  const document = {
    name: deploymentName(inputs.model.id),
    // Two services that build one image would race.
    services: Object.fromEntries(containers.map((one, index) => [one.name, composeService(one, index < 2, inputs)])),
    networks: Object.fromEntries(
      networks.map(({ name, internal, options }) => [
        name,
        { labels, ...(internal && { internal, enable_ipv6: false, driver_opts: options }) },
      ]),
    ),
    volumes: Object.fromEntries(volumes.map((name) => [name, { labels }])),
    secrets: Object.fromEntries(admin.secrets.map((name) => [name, { environment: valueVariable("SECRET", name) }])),
  };
  const start = `Start or update: docker compose -f ${COMPOSE_FILE} up --build --detach --wait --remove-orphans`;
  const copies = new Map(
    others.flatMap((brain) =>
      brain.mounts.flatMap(({ file }) =>
        file === undefined ? [] : [[copyPath(brain, file), brain.files[file] ?? ""] as const],
      ),
    ),
  );
  return [
    yamlArtifact(COMPOSE_FILE, start, [document]),
    ...[...copies].map(([name, content]) => ({ ...textArtifact(name, content), lasting: true })),
  ];
}
