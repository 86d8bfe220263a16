import { afterAll, expect, test } from "vitest";
import { TerraformProject } from "../support/terraform-project";

const [cdktf, cdktn] = [new TerraformProject("tofu", "cdktf"), new TerraformProject("tofu", "cdktn")];
afterAll(() => [cdktf, cdktn].forEach((project) => project.remove()));

const INSTALL = `declare({ brains: { alpha: { secrets: { KEY: "key" } }, beta: { pod: {}, env: { A: { param: "a" } } } } })`;
const CONNECTION = `{ host: "vm.invalid", insecureSkipHostKeyCheck: true }`;

test("cdktf and cdktn synthesize the same blocks, and so does a second synth", async () => {
  const source = `
    const shared = { install: ${INSTALL}, secrets: { key: variable("key").stringValue }, params: { a: variable("a").stringValue } };
    const { images } = new horizon.HorizonImages(stack, "images", { install: shared.install, repository: "registry.invalid/aios" });
    new horizon.HorizonHost(stack, "host", { ...shared, connection: ${CONNECTION} });
    new horizon.HorizonDocker(stack, "docker", { ...shared, layout: "per-brain" });
    new horizon.HorizonKubernetes(stack, "pods", { ...shared, images })`;
  const blocks = async (project) => {
    const { resource, data, locals } = JSON.parse(await project.synth(source), (key, value) =>
      key === "//" ? undefined : value,
    );
    return { resource, data, locals };
  };
  const first = await blocks(cdktf);
  expect(Object.keys(first.resource)).toEqual(expect.arrayContaining(["docker_registry_image", "kubernetes_manifest"]));
  expect(await blocks(cdktn)).toEqual(first);
  expect(await blocks(cdktn)).toEqual(first);
});

test.each([
  [
    "a token in the declaration",
    `install: declare({ brains: { alpha: { role: "Uses " + variable("a").stringValue } } })`,
    /Brain "alpha", role: .*param\(/,
  ],
  ["a plain secret", `secrets: { key: "marker" }`, /secrets\.key: is a plain value, which would be written/],
  ["a plain private key", `connection: { ...${CONNECTION}, privateKey: "marker" }`, /connection\.privateKey/],
  ["a missing host key", `connection: { host: variable("a").stringValue }`, /connection\.hostKey: is required/],
  ["a misspelt prop", "showDrfit: false", /rename it to showDrift/],
  ["a token that picks brains", `brains: variable("a").listValue`, /brains: is a token/],
])("%s is refused at synth", async (_, props, message) => {
  const { status, err } = await cdktn.trySynth(
    `new horizon.HorizonHost(stack, "host", { install: ${INSTALL}, connection: ${CONNECTION}, secrets: { key: variable("key").stringValue }, ${props} })`,
  );
  expect({ status, err }).toEqual({ status: 1, err: expect.stringMatching(message) });
  expect(err).not.toContain("marker");
});
