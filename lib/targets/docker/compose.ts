import { mapValues, own } from "../../model/collections";
import { digestOf } from "../../model/digest";
import type { Values } from "../../model/model";
import type { Param } from "../../model/param";
import { type Artifact, textArtifact, yamlArtifact } from "../artifact";
import { IMAGE, valueVariable } from "../container/image-paths";
import { LABELS } from "../container/labels";
import type { Mount } from "./mounts";
import { type Container, STOP_SECONDS, type Topology } from "./topology";

export interface ComposeInputs {
  readonly file: string;
  readonly project: string;
  readonly images: Readonly<Record<Container["image"], string>>;
  /** One that is not here is read from the environment, at `up`. */
  readonly params: Values["params"];
}

/** Compose interpolates every string. */
const literal = (text: string): string => text.replaceAll("$", "$$$$");
const DEPLOYMENT = { [LABELS.deployment]: "${COMPOSE_PROJECT_NAME}" };

/**
 * Compose cannot mount one file of a volume, so it takes a copy that lies beside the Compose file. The content names
 * the copy, so that a container that restarts before the next `up` still finds its own.
 */
function copyOf({ files }: Container, file: string): string {
  return `managed/${digestOf(files[file] ?? "").slice(0, 32)}`;
}

function mountOf(container: Container, { volume, target, readOnly, file }: Mount): object {
  const source =
    file === undefined
      ? { type: "volume", source: volume, volume: { nocopy: true } }
      : { type: "bind", source: `./${copyOf(container, file)}`, bind: { create_host_path: false } };
  return { ...source, target: literal(target), read_only: readOnly };
}

function serviceOf(container: Container, builds: boolean, { images, params }: ComposeInputs): object {
  const { image, secrets } = container;
  const valueOf = (value: string | Param): string => {
    const text = typeof value === "string" ? value : own(params, value.param);
    return text === undefined
      ? `\${${valueVariable("PARAM", (value as Param).param)}?give the param's value}`
      : literal(text);
  };
  return {
    image: `\${HORIZON_${image.toUpperCase()}_IMAGE:-${images[image]}}`,
    build: builds ? { context: ".", target: image } : undefined,
    depends_on: Object.fromEntries(container.after.map((other) => [other, { condition: "service_healthy" }])),
    restart: "unless-stopped",
    stop_grace_period: `${STOP_SECONDS}s`,
    user: container.user,
    group_add: container.groups,
    working_dir: container.workingDir && literal(container.workingDir),
    read_only: container.readOnly,
    mem_limit: container.limits && `${container.limits.megabytes}m`,
    pids_limit: container.limits?.processes,
    cap_drop: ["ALL"],
    cap_add: container.capabilities,
    security_opt: ["no-new-privileges:true"],
    tmpfs: Object.entries(container.tmpfs).map((pair) => pair.join(":")),
    volumes: container.mounts.map((mount) => mountOf(container, mount)),
    networks: mapValues(container.networks, (aliases) => ({ aliases })),
    dns: container.dns,
    environment: mapValues(container.environment, valueOf),
    secrets: secrets.map((source) => ({ source, target: `${IMAGE.secrets}/${source}` })),
    labels: { ...container.labels, ...DEPLOYMENT },
  };
}

export function composeFiles({ admin, others, networks, volumes }: Topology, inputs: ComposeInputs): Artifact[] {
  const containers = [admin, ...others];
  const labels = { ...admin.labels, ...DEPLOYMENT };
  const document = {
    name: inputs.project,
    // Two services that build one image would race.
    services: Object.fromEntries(containers.map((one, index) => [one.name, serviceOf(one, index < 2, inputs)])),
    networks: Object.fromEntries(
      networks.map(({ name, internal, options }) => [
        name,
        { labels, ...(internal && { internal, enable_ipv6: false, driver_opts: options }) },
      ]),
    ),
    volumes: Object.fromEntries(volumes.map((name) => [name, { labels }])),
    secrets: Object.fromEntries(admin.secrets.map((name) => [name, { environment: valueVariable("SECRET", name) }])),
  };
  const start = `Start or update: docker compose -f ${inputs.file} up --build --detach --wait --remove-orphans`;
  const copies = new Map(
    others.flatMap((brain) =>
      brain.mounts.flatMap(({ file }) =>
        file === undefined ? [] : [[copyOf(brain, file), brain.files[file] ?? ""] as const],
      ),
    ),
  );
  return [
    yamlArtifact(inputs.file, start, [document]),
    ...[...copies].map(([name, content]) => ({ ...textArtifact(name, content), lasting: true })),
  ];
}
