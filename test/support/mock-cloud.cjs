/* Runs a stack's index.ts under Pulumi's mocks, and prints each resource as the engine would get it. */
const { createJiti } = require("jiti");
const pulumi = require("@pulumi/pulumi");

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const resources = [];

/** What a provider adds to the inputs. */
const outputsOf = (type, name) =>
  type.startsWith("tls:")
    ? { publicKeyOpenssh: `public:${name}`, privateKeyOpenssh: pulumi.secret(`private:${name}`) }
    : {
        ...{ name, selfLink: `${type}#${name}`, vmId: "machine-1", instanceId: "machine-1" },
        ...{ publicIp: "192.0.2.1", ipAddress: "192.0.2.1", address: "192.0.2.1" },
      };

const idOf = (type, name) =>
  ({ Volume: "vol-0abc", Instance: "machine-1" })[type.split(":").at(-1)] ?? `${type}#${name}`;

async function main() {
  const options = new Map();
  await pulumi.runtime.setMocks(
    {
      call: () => ({ id: "ami-1" }),
      newResource: ({ type, name, inputs }) => {
        resources.push({ type, name, inputs, id: idOf(type, name) });
        return { id: idOf(type, name), state: { ...outputsOf(type, name), ...inputs } };
      },
    },
    "project",
    "prod",
  );
  await pulumi.runtime.runInPulumiStack(async () => {
    pulumi.runtime.registerStackTransformation(({ type, name, opts }) => {
      const { retainOnDelete, deleteBeforeReplace, ignoreChanges, dependsOn = [] } = opts;
      const after = [dependsOn].flat().map(({ __pulumiType }) => __pulumiType);
      options.set(type + name, { retainOnDelete, deleteBeforeReplace, ignoreChanges, after });
    });
    return createJiti(process.argv[2])(process.argv[2]);
  });
  process.on("exit", () => {
    const all = resources.map((resource) => ({ ...resource, ...options.get(resource.type + resource.name) }));
    const marked = (_, value) => (value?.[SIGNATURE] ? { secret: value.value } : value);
    require("node:fs").writeFileSync(process.argv[3], JSON.stringify(all, marked));
  });
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
