const { execFileSync } = require("node:child_process");
const { mkdirSync, writeFileSync } = require("node:fs");
const { dirname } = require("node:path");

/* What the Docker and Kubernetes providers would do with a resource's inputs, done with the two clients. */

const run = (argv, input) => execFileSync(argv[0], argv.slice(1), { input, encoding: "utf8", stdio: "pipe" }).trim();
const flags = (flag, values = []) => [values].flat().flatMap((value) => [flag, value]);
const labels = (list) =>
  flags(
    "--label",
    list.map(({ label, value }) => `${label}=${value}`),
  );

/** The engine wraps a secret in an object with this key. */
const SIGNATURE = "4dabf18193072939515e22adb298388d";
const reveal = (inputs) => JSON.parse(JSON.stringify(inputs), (_, value) => (value?.[SIGNATURE] ? value.value : value));

function container(inputs) {
  const { name, capabilities, networksAdvanced, wait } = inputs;
  const mounts = inputs.mounts.map(
    ({ type, source, target, readOnly }) => `type=${type},source=${source},target=${target},readonly=${readOnly}`,
  );
  run([
    ...[
      "docker",
      "create",
      "--name",
      name,
      "--restart",
      inputs.restart,
      "--network",
      networksAdvanced[0].name,
      `--read-only=${inputs.readOnly}`,
    ],
    ...[
      flags("--user", inputs.user),
      flags("--group-add", inputs.groupAdds),
      flags("--workdir", inputs.workingDir),
    ].flat(),
    ...[
      flags("--cap-drop", capabilities.drops),
      flags("--cap-add", capabilities.adds),
      flags("--security-opt", inputs.securityOpts),
    ].flat(),
    ...flags(
      "--tmpfs",
      Object.entries(inputs.tmpfs).map((pair) => pair.join(":")),
    ),
    ...[flags("--network-alias", networksAdvanced[0].aliases), flags("--dns", inputs.dns)].flat(),
    ...[flags("--mount", mounts), flags("--env", inputs.envs), labels(inputs.labels)].flat(),
    inputs.image,
  ]);
  for (const network of networksAdvanced.slice(1))
    run(["docker", "network", "connect", ...flags("--alias", network.aliases), network.name, name]);
  for (const { file, content } of inputs.uploads) {
    mkdirSync(dirname(`${name}${file}`), { recursive: true });
    writeFileSync(`${name}${file}`, content);
    run(["sh", "-c", 'tar -C "$2" -c "./$1" | docker cp - "$2:/"', "sh", file, name]);
  }
  run(["docker", "start", name]);
  if (wait)
    run([
      "timeout",
      "180",
      "sh",
      "-c",
      `until docker inspect -f '{{.State.Health.Status}}' ${name} | grep -qx healthy; do sleep 0.2; done`,
    ]);
}

const DOCKER = {
  Image: ({ imageName, build: { context, dockerfile, target, platform } }) => ({
    repoDigest: run([
      "docker",
      "build",
      "-q",
      "-t",
      imageName,
      "-f",
      dockerfile,
      "--target",
      target,
      "--platform",
      platform,
      context,
    ]),
  }),
  Volume: (inputs) => {
    run(["docker", "volume", "create", ...labels(inputs.labels), inputs.name]);
    return { mountpoint: run(["docker", "volume", "inspect", "-f", "{{.Mountpoint}}", inputs.name]) };
  },
  Network: ({ name, internal = false, options = {}, ...inputs }) => {
    const ofDriver = flags(
      "--opt",
      Object.entries(options).map((pair) => pair.join("=")),
    );
    run(["docker", "network", "create", `--internal=${internal}`, ...ofDriver, ...labels(inputs.labels), name]);
  },
  Container: container,
};

exports.realise = ({ type, name, inputs: given }) => {
  const inputs = reveal(given);
  const apply = () =>
    JSON.parse(run(["kubectl", "apply", "--server-side", "-o", "json", "-f", "-"], JSON.stringify(inputs)));
  const outputs = type.startsWith("kubernetes:")
    ? apply()
    : type.startsWith("docker:") && DOCKER[type.split(":").at(-1)](inputs);
  return { id: name, state: { ...inputs, ...outputs } };
};
