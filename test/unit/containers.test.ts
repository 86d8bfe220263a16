import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { formatFault, refuseAny } from "../../lib/core/faults";
import { canonicalQuantity, parseThousandths } from "../../lib/features/pods/quantity";
import { select } from "../../lib/model/select";
import { validate } from "../../lib/model/validate";
import { validateDeclaration } from "../../lib/review/diagnostics";
import { brainOfLabel, labelValueOf } from "../../lib/targets/container/image-paths";
import { brainObjectName, jobObjectName } from "../../lib/targets/kubernetes/names";
import { rulesOfBrain } from "../../lib/targets/kubernetes/network";
import { modelOf } from "../support/declare";
import { declarationSource, writeDeclareModule } from "../support/declare-module";
import { cli, exec, must } from "../support/shell";

const SEEDED = { seed: Number(process.env.SEED ?? 20261), numRuns: Number(process.env.RUNS ?? 300) };
const cwd = mkdtempSync("/var/tmp/horizon-synth-");
writeDeclareModule(cwd);
afterAll(() => rmSync(cwd, { recursive: true }));

function run(spec, command: string, ...args: string[]) {
  writeFileSync(`${cwd}/horizon.config.ts`, declarationSource(spec));
  return cli([command, "horizon.config.ts", ...args], { cwd });
}
const KUBERNETES = ["--target", "kubernetes", "--image", "brain", "--admin-image", "admin"];

test("distinct brains and jobs get distinct DNS labels that leave room for Kubernetes' suffixes", () => {
  const brain = fc.stringMatching(/^[ab][ab_0]{1,31}$/, { size: "max" });
  const short = fc.stringMatching(/^a[a_0]{1,3}$/);
  const job = fc.stringMatching(/^[ab][a_-]{0,40}$/);
  fc.assert(
    fc.property(fc.uniqueArray(fc.oneof(brain, short)), fc.uniqueArray(job), (brains, jobs) => {
      const names = brains.flatMap((one) => [brainObjectName(one), ...jobs.map((other) => jobObjectName(one, other))]);
      expect(new Set(names).size).toBe(names.length);
      expect(names.filter((name) => !/^[a-z][a-z0-9-]{0,50}[a-z0-9]$/.test(name))).toEqual([]);
      expect(brains.map(labelValueOf).filter((value) => !/[a-z0-9]$/.test(value))).toEqual([]);
      expect(brains.map(labelValueOf).map(brainOfLabel)).toEqual(brains);
    }),
    SEEDED,
  );
});

test("a quantity's canonical form has its value, and is its own", () => {
  expect(["0.5", "1024Mi", "1000m", "1.5Gi", "2000M"].map(canonicalQuantity)).toEqual([
    "500m",
    "1Gi",
    "1",
    "1536Mi",
    "2G",
  ]);
  fc.assert(
    fc.property(fc.stringMatching(/^\d{1,4}(\.\d{1,2})?(k|M|G|Ki|Mi|Gi)?$/), (quantity) => {
      const canonical = canonicalQuantity(quantity);
      expect([parseThousandths(canonical), canonicalQuantity(canonical)]).toEqual([
        parseThousandths(quantity),
        canonical,
      ]);
    }),
    SEEDED,
  );
});

test.each([
  [{ pod: { storage: "5GB" } }, /BrainPod.*storage: .*not a Kubernetes quantity.*"5Gi"/],
  [{ pod: { resources: { limits: { memory: "512m" } } } }, /memory.*thousandths/],
  [{ pod: { resources: { requests: { cpu: 2 }, limits: { cpu: "500m" } } } }, /requests.cpu: 2 is more than the limit/],
  [{ pod: { labels: { "horizon.aios/brain": "other" } } }, /is set by horizon-iac/],
  [{ pod: { claims: { api: "code" } } }, /holds none of this brain's grants/],
  [{ pod: { claims: { api: "audit-horizon-aios-admin-0" } }, grants: { api: "read" } }, /admin pod's own object/],
  [
    { pod: { volumes: [{ name: "a", emptyDir: {} }], volumeMounts: [{ name: "a", mountPath: "/opt" }] } },
    /covers the install's own files/,
  ],
  [{ pod: { sidecars: [{ name: "agent", image: "a", env: { A: "b" } }] } }, /sidecars\[0\].env: is of type object/],
  [{ pod: { volumes: [{ name: "node", hostPath: { path: "/" } }] } }, /hostPath: is not a known prop/],
  [{ pod: { claims: { api: "one", web: "one" } }, grants: { api: "read", web: "write" } }, /holds two projects/],
  [{ egress: [], pod: { outbound: ["internet"] } }, /outbound: would be a way around/],
  [{ apis: { openai: { secret: "key", upstream: "http://localhost:1" } }, pod: {} }, /upstream: is on loopback/],
  [
    {
      secrets: { OTHER: "other" },
      apis: { openai: { secret: "key" } },
      pod: {
        secretSources: Object.fromEntries(["key", "other"].map((key) => [key, { secretKeyRef: { name: "all", key } }])),
      },
    },
    /"secret\/all" holds the key of an ApiGrant/,
  ],
  [{ pod: { sidecars: [{ name: "prepare", image: "a" }] } }, /"prepare" is taken/],
  [
    {
      pod: {},
      automation: "scheduled",
      jobs: Object.fromEntries([..."abcdef"].map((name) => [name, { prompt: "x".repeat(50_000) }])),
    },
    /ConfigMap of \d+ KiB, past the limit/,
  ],
])("a bad pod is refused: %#", (alpha, message) => {
  expect(() => refuseAny(validateDeclaration(modelOf({ brains: { alpha } })).faults)).toThrow(message);
});

test("check runs the checks of pods", async () => {
  const alpha = { pod: { claims: { api: "code" } } };
  expect(await run({ brains: { alpha } }, "check")).toMatchObject({
    status: 1,
    err: expect.stringMatching(/BrainPod.*claims/),
  });
});

test("what a container cannot enforce is named", () => {
  const model = modelOf({
    humans: ["jo"],
    directoryGroups: { humans: "staff" },
    brains: { alpha: { operators: ["jo"], protect: true } },
  });
  const fields = (target) =>
    Object.values(validate(model, { kind: target })).map((list) => list.map(({ field }) => field));
  expect(fields("shared")).toEqual([["directoryGroups"], ["operators"]]);
  expect(fields("pods")).toEqual([["directoryGroups"], ["humans", "operators", "protect"]]);
  const offline = modelOf({
    brains: { alpha: { pod: {}, automation: "scheduled", jobs: { ask: { prompt: "Work." } } } },
  });
  expect(validateDeclaration(offline).warnings.map(formatFault)).toContainEqual(
    expect.stringMatching(/outbound: is empty/),
  );
});

test("an egress entry or a webhook that works otherwise in a container is named", () => {
  const job = (host) => ({ command: ["true"], notify: { webhook: `https://${host}/hook` } });
  const alpha = {
    egress: ["10.0.0.5:5432", "10.0.0.6:5432", "10.1.0.0/16", "127.0.0.1:11434", "*.example.com", { param: "more" }],
    automation: "scheduled",
    jobs: { named: job("chat.example.com"), unnamed: job("example.org") },
  };
  const warned = (target) =>
    validate(modelOf({ brains: { alpha } }), { kind: target })
      .warnings.map(formatFault)
      .map((one) => /"(\d[^"]*|more|[^"]*named)"/.exec(one)[1].replace(/^alpha./, ""));
  expect(warned("containers")).toEqual(["10.0.0.6:5432", "10.1.0.0/16", "127.0.0.1:11434", "unnamed"]);
  expect(warned("pods")).toEqual(["127.0.0.1:11434", "more", "unnamed"]);
});

test("NetworkPolicy leaves a brain its egress pod and its addresses, and no DNS", () => {
  const [brain] = modelOf({ brains: { alpha: { egress: ["github", "10.0.0.0/8:5432-5433"] } } }).brains;
  expect(rulesOfBrain(brain)).toEqual([
    {
      to: [{ podSelector: { matchLabels: { "horizon.aios/companion": "alpha" } } }],
      ports: [{ protocol: "TCP", port: 61000 }],
    },
    {
      to: [{ ipBlock: { cidr: "10.0.0.0/8" } }],
      ports: ["TCP", "UDP"].map((protocol) => ({ protocol, port: 5432, endPort: 5433 })),
    },
  ]);
});

test("by default a brain is on one kind of target, so its jobs never run in two", () => {
  const model = modelOf({ brains: { alpha: { pod: {} }, beta: {} } });
  const names = (placement, selector?) => select("Test", model, placement, selector).brains.map(({ name }) => name);
  expect([names("pods"), names("elsewhere"), names("elsewhere", ["alpha"])]).toEqual([["alpha"], ["beta"], ["alpha"]]);
});

test("a build context has the same bytes each time, and its brain stage does not depend on the roster", async () => {
  const docker = (brains, out) =>
    must(run({ brains }, "synth", "--target", "docker", "--layout", "per-brain", "--out", out));
  await docker({ alpha: {}, beta: {} }, "one");
  await docker({ beta: {}, alpha: {} }, "two");
  await docker({ gamma: {} }, "three");
  expect(await must(exec(["sh", "-c", "diff -r one two && diff -r one/base three/base"], { cwd }))).toBe("");
});

test("synth removes the manifest of a removed brain, and leaves the user's files", async () => {
  await must(run({ brains: { alpha: { pod: {} }, beta: { pod: {} } } }, "synth", ...KUBERNETES, "--out", "pods"));
  writeFileSync(`${cwd}/pods/mine.yaml`, "");
  const pod = {
    runtimeClassName: "gvisor",
    storageClass: "fast",
    imagePullSecrets: ["registry"],
    secretSources: { key: { csi: { secretProviderClass: "vault", file: "key" } } },
  };
  await must(run({ brains: { alpha: { secrets: { KEY: "key" }, pod } } }, "synth", ...KUBERNETES, "--out", "pods"));
  const own = "30-horizon-aios-alpha-brain.yaml";
  expect(readdirSync(`${cwd}/pods`).filter((name) => !/^([012]|\.|Kustomization)/.test(name))).toEqual([
    own,
    "mine.yaml",
  ]);
  const { spec } = parseAllDocuments(readFileSync(`${cwd}/pods/${own}`, "utf8"))
    .at(-1)
    .toJS();
  expect(spec.volumeClaimTemplates[0].spec.storageClassName).toBe("fast");
  expect(spec.template.spec).toMatchObject({ runtimeClassName: "gvisor", imagePullSecrets: [{ name: "registry" }] });
  expect(spec.template.spec.volumes.at(-1).csi.volumeAttributes).toEqual({ secretProviderClass: "vault" });
});

test.each([
  [["--target", "kubernetes"], /--image: is required/],
  [[...KUBERNETES, "--namespace", "kube-system"], /the cluster's own/],
  [["--target", "docker", "--base-image", "a\nRUN true"], /is not an image's name/],
  [["--target", "host", "--namespace", "aios"], /has no meaning for the target/],
])("synth refuses %j", async (args, message) => {
  expect(await run({}, "synth", "--out", "refused", ...args)).toMatchObject({
    status: 1,
    err: expect.stringMatching(message),
  });
  expect(readdirSync(cwd)).not.toContain("refused");
});

test("Docker's per-brain layout refuses a volume that would hide work", async () => {
  const brains = { alpha: { grants: { notes: "write" } }, beta: { grants: { "notes/reports": "read" } } };
  const { err } = await run({ brains }, "synth", "--target", "docker", "--layout", "per-brain", "--out", "refused");
  expect(err).toMatch(/notes\/reports.*would hide the files/);
});

test("synth does not overwrite the user's own file", async () => {
  writeFileSync(`${cwd}/Dockerfile`, "FROM mine");
  expect((await run({}, "synth", "--target", "docker", "--out", ".")).err).toMatch(/Dockerfile.*is not ours/);
  expect(readFileSync(`${cwd}/Dockerfile`, "utf8")).toBe("FROM mine");
});
