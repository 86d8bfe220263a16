import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BRAINS_GID, uidOf } from "../../lib/model/uid";
import { jobObjectName } from "../../lib/targets/kubernetes/names";
import { equipped, KIT_CHECK } from "../support/equipped";
import { LabCluster, NODE } from "../support/lab-cluster";
import { ASK_MODEL, BASE_IMAGE, PUBLIC, SANDBOX, serveInSandbox, serveOutside } from "../support/lab-docker";
import { LabHost, R, SYS } from "../support/lab-host";
import { runWithMocks } from "../support/record-pulumi";
import { must } from "../support/shell";
import { placeStandIn, STAND_IN } from "../support/stand-in-horizonx";
import { TerraformProject } from "../support/terraform-project";

const lab = new LabCluster();
const SECRET = "marker-7f3a $(HOME) 'q'";
const AWKWARD = "a $b $(HOME) $$ 'e' \"f\" \\ é\nno";
const sh = (script) => ["sh", "-c", script];
const podOf = (brain: string) => `horizon-aios-${brain.replaceAll("_", "-")}-brain-0`;
const small = { resources: { requests: { cpu: "10m" } } };
const step = test.sequential;
let images, ca;

const attempt = (brain: string, script: string, namespace = "aios") =>
  lab.try(["kubectl", "-n", namespace, "exec", podOf(brain), "-c", "brain", "--", "bash", "-ec", script]);
const as = (brain: string, script: string, namespace = "aios") => must(attempt(brain, script, namespace));
const synth = (spec, out: string, ...args: string[]) =>
  lab.synth(spec, out, "--target", "kubernetes", "--image", images.brain, "--admin-image", images.admin, ...args);

const gateway = (secret = "api_key") => ({ anthropic: { secret, upstream: `https://${PUBLIC}`, ca } });
const seen = () => readFileSync(`${lab.folder}/outside`, "utf8");
/** The lab's cluster enforces no NetworkPolicy. */
const unenforced = (brain: string) => expect.stringMatching(new RegExp(`^${brain} NetworkPolicy \\S+ not enforced$`));

const declaration = (changes = {}) => ({
  projects: { api: { git: `git://${NODE}/api` } },
  adminPod: small,
  brains: {
    alpha: {
      automation: "daemon",
      env: { AWKWARD, BUCKET: { param: "bucket" } },
      secrets: { API_KEY: "api_key" },
      grants: { api: "read", notes: "write" },
      jobs: {
        tick: {
          schedule: "* * * * *",
          command: sh('echo "$(whoami) $API_KEY" >tick'),
          notify: { webhook: `http://${NODE}:8099/tick` },
        },
        keeper: { command: sh("echo up >>keeper; sleep 9999") },
      },
      pod: { ...small, claims: { notes: "notes" }, outbound: ["internet"], labels: { team: "no" } },
    },
    beta_: {
      ...equipped(`http://${NODE}:8900`),
      secrets: { TOKEN: "token" },
      grants: { api: "write", notes: "read" },
      pod: {
        ...small,
        claims: { notes: "notes" },
        secretSources: { token: { secretKeyRef: { name: "vault", key: "token" } } },
        volumes: [{ name: "handed", emptyDir: {} }],
        volumeMounts: [{ name: "handed", mountPath: "/mnt/handed", readOnly: true }],
        sidecars: [
          {
            name: "agent",
            image: images.brain,
            command: sh("echo lease >/handed/lease; trap exit TERM; sleep 9999 & wait"),
            volumeMounts: [{ name: "handed", mountPath: "/handed" }],
          },
        ],
      },
    },
    on_host: {},
    ...changes,
  },
});

beforeAll(async () => {
  await lab.start();
  await serveInSandbox(lab.cluster, lab.folder);
  ca = await serveOutside(lab.cluster, lab.folder, PUBLIC);
  await lab.synth(
    { projects: { api: { git: `git://${NODE}/api` } }, brains: { one: {}, two: {} } },
    "context",
    "--images-only",
  );
  images = await lab.build("context", "v1");
  await lab.sh("cp -a repos/api repos/copy");
  await lab.addVolumes(1, "team");
  await lab.sh(`chgrp ${BRAINS_GID} disk-0; chmod 2770 disk-0`);
  await lab.addVolumes(20);
  writeFileSync(`${lab.folder}/params.json`, JSON.stringify({ bucket: "bucket $(HOME)" }));
});
afterAll(() => lab.stop());

// Each namespace goes its own way at the same time, as most of it is waiting for pods.
describe.concurrent("a pod for each brain", () => {
  /** With the command that synth prints. */
  async function deploy(spec) {
    const { notices } = await synth(spec, "pods", "--params", "params.json");
    const output = await lab.sh(notices.join("\n").match(/Apply it with: (.*)/)[1]);
    await lab.ready("aios");
    return output;
  }
  const podIds = async () =>
    Object.fromEntries(
      (await lab.get("aios", "pods -l app.kubernetes.io/component!=job")).items.map(({ metadata }) => [
        metadata.name,
        metadata.uid,
      ]),
    );

  step("one apply on an empty cluster gives ready pods, and a second changes nothing", async () => {
    await synth(declaration(), "pods", "--params", "params.json");
    expect((await lab.try(["kubectl", "apply", "-f", "pods"])).err).toBe("");
    const spec = {
      storageClassName: "team",
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
    };
    await lab.apply(
      [
        {
          apiVersion: "v1",
          kind: "Secret",
          metadata: { name: "horizon-aios-alpha-brain" },
          stringData: { api_key: SECRET },
        },
        { apiVersion: "v1", kind: "Secret", metadata: { name: "vault" }, stringData: { token: "of beta" } },
        { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "notes" }, spec },
      ],
      "--namespace=aios",
    );
    await lab.ready("aios");
    expect((await lab.sh("kubectl apply -f pods")).split("\n").filter((line) => !line.endsWith(" unchanged"))).toEqual(
      [],
    );
    expect(await lab.verify("pods.config.ts", "--namespace", "aios")).toEqual({
      status: 0,
      problems: [],
      accounts: ["alpha", "beta_"],
    });
    const { items } = await lab.get("aios", "validatingadmissionpolicies");
    expect(items.flatMap(({ status }) => status.typeChecking.expressionWarnings ?? [])).toEqual([]);
  });

  step("a brain has its kit", async () => {
    expect(await as("beta_", KIT_CHECK.script)).toBe(KIT_CHECK.output);
  });

  step("a brain has its uid, its values and its grants, and nothing else", async () => {
    expect(
      await as(
        "alpha",
        'whoami; id -u; cat api/version; echo work >work; echo note >notes/note; echo "$API_KEY|$AWKWARD|$BUCKET"',
      ),
    ).toBe(`alpha\n${uidOf("alpha")}\none\n${SECRET}|${AWKWARD}|bucket $(HOME)`);
    expect(
      await as(
        "beta_",
        'cat notes/note /mnt/handed/lease; echo "$TOKEN"; echo mine >api/version; git -C api status --short',
      ),
    ).toBe("note\nlease\nof beta\n M version");
    const denied = {
      alpha: [
        "touch api/new",
        `touch ${SYS}/bin/new`,
        `chmod 777 ${SYS}/bin`,
        `ls ${SYS}/sbin`,
        `ls ${SYS}/skills_sbin`,
        `ls ${SYS}/logs`,
        "ls ../beta_",
        "touch /etc/new",
        "ls /var/run/secrets/kubernetes.io",
      ],
      beta_: [
        "ls ../alpha",
        "touch notes/new",
        "echo >>CLAUDE.md",
        "rm -f AGENTS.override.md",
        "mv .claude other",
        "grep -rsl marker-7f3a /etc /run /opt /proc/[0-9]*/environ | grep .",
      ],
    };
    for (const [brain, scripts] of Object.entries(denied)) {
      expect(
        await as(brain, scripts.map((script) => `if (${script}) &>/dev/null; then echo '${script}'; fi`).join("\n")),
      ).toBe("");
    }
    expect(await as("alpha", "cat keeper")).toBe("up");
  });

  step("admission refuses each forbidden pod, and takes the one that they were made from", async () => {
    const { template } = (await lab.get("aios", "statefulset/horizon-aios-alpha-brain")).spec;
    const admit = (change) => {
      const pod = { apiVersion: "v1", kind: "Pod", ...structuredClone(template) };
      pod.metadata.name = "trial";
      pod.spec.volumes.push({ name: "workspace", persistentVolumeClaim: { claimName: `workspace-${podOf("alpha")}` } });
      change(pod.spec, pod.spec.containers[0], pod.metadata);
      return lab.try(["kubectl", "-n", "aios", "create", "--dry-run=server", "-f", "-"], {
        input: JSON.stringify(pod),
      });
    };
    const volume = (source) => (spec) => spec.volumes.push({ name: "extra", ...source });
    const audit = volume({ persistentVolumeClaim: { claimName: "audit-horizon-aios-admin-0" } });
    const peer = "horizon-aios-beta--brain";
    const forbidden = [
      [audit, /audit volume/],
      [
        (spec, _, metadata) => (
          audit(spec),
          (metadata.labels = {}),
          (spec.serviceAccount = spec.serviceAccountName = "default")
        ),
        /audit volume/,
      ],
      [volume({ persistentVolumeClaim: { claimName: `workspace-${podOf("beta_")}` } }), /another brain/],
      [volume({ secret: { secretName: peer } }), /another brain/],
      [volume({ secret: { secretName: "vault" } }), /another brain/],
      [volume({ configMap: { name: peer } }), /another brain/],
      [volume({ projected: { sources: [{ secret: { name: "vault" } }] } }), /another brain/],
      [
        (_, main) => main.env.push({ name: "X", valueFrom: { secretKeyRef: { name: "vault", key: "token" } } }),
        /another brain/,
      ],
      [(spec) => (spec.initContainers[0].envFrom = [{ secretRef: { name: peer } }]), /another brain/],
      [
        (_, main) => delete main.volumeMounts.find(({ name }) => name === "system").readOnly,
        /system mount must be read-only/,
      ],
      [
        (_, main) => main.volumeMounts.push({ name: "system", mountPath: "/mnt/again" }),
        /system mount must be read-only/,
      ],
      [
        (_, main) => main.volumeMounts.push({ name: "temporary", mountPath: `${SYS}/bin` }),
        /system mount must be read-only/,
      ],
      [(spec) => (spec.serviceAccount = spec.serviceAccountName = peer), /service account/],
      [(spec) => (spec.automountServiceAccountToken = true), /token for the Kubernetes API/],
      [
        volume({
          projected: {
            sources: [{ serviceAccountToken: { path: "token", audience: "https://kubernetes.default.svc" } }],
          },
        }),
        /token for the/,
      ],
      [(spec) => (spec.securityContext.runAsUser = 0), /violates PodSecurity "restricted/],
      [volume({ hostPath: { path: lab.folder } }), /violates PodSecurity "restricted/],
    ];
    expect(await admit(() => undefined)).toMatchObject({ status: 0, err: "" });
    const ofTheUser = (spec, main, metadata) => {
      const volumes = spec.volumes.filter(({ name }) => name.startsWith("claim-"));
      Object.assign(spec, { volumes, initContainers: [], containers: [{ ...main, env: [], volumeMounts: [] }] });
      [metadata.labels, spec.serviceAccount, spec.serviceAccountName] = [{}, "default", "default"];
    };
    expect(await admit(ofTheUser)).toMatchObject({ status: 0, err: "" });
    for (const [change, message] of forbidden)
      expect(await admit(change), `${change}`).toMatchObject({ status: 1, err: expect.stringMatching(message) });
  });

  step("a CronJob runs on the workspace claim, and reports", async () => {
    await lab.until("grep -qs '^/tick .*Job tick of alpha.*succe' hooks", 120);
    expect(await as("alpha", "cat tick")).toBe(`alpha ${SECRET}`);
    const name = jobObjectName("alpha", "tick");
    await lab.sh(`mv repos/api repos/away; kubectl -n aios create job offline --from=cronjob/${name}`);
    await lab.until("grep -qs 'failed (clone-failed)' hooks");
    await lab.sh("mv repos/away repos/api; kubectl -n aios delete job offline");
    expect((await lab.cli("run", "alpha", "tick", "--namespace", "aios")).err).toContain(`--from=cronjob/${name}`);
  });

  step("the admin pod's monitor logs a change to its copy of the layer", async () => {
    const script = `touch ${SYS}/bin/planted; timeout 20 sh -c 'until grep -rq planted ${SYS}/logs/horizon_aios_monitor; do sleep 0.1; done'`;
    await must(lab.try(["kubectl", "-n", "aios", "exec", "horizon-aios-admin-0", "--", "sh", "-ec", script]));
    await must(lab.cli("audit", "--verify", "--namespace", "aios"));
  });

  step("a changed role rolls that brain's pod alone, and its changes to a clone stay", async () => {
    const before = await podIds();
    await deploy(declaration({ beta_: { ...declaration().brains.beta_, role: "Has a new role." } }));
    const after = await podIds();
    expect(Object.keys(after).filter((name) => after[name] !== before[name])).toEqual([podOf("beta_")]);
    expect(await as("beta_", "grep -c 'Has a new role' AGENTS.md; cat api/version")).toBe("1\nmine");
  });

  step("a removed brain's pod goes and its claim stays; so it does when suspended", async () => {
    const { alpha, beta_ } = declaration().brains;
    const spec = declaration({ beta_: { ...beta_, pod: { ...beta_.pod, suspended: true } } });
    delete spec.brains.alpha;
    expect((await lab.verify(lab.declare(spec), "--namespace", "aios")).problems).toEqual([
      "alpha deployed - present",
      "beta_ declaration - different",
    ]);
    expect(await deploy(spec)).toMatch(/statefulset.apps\/horizon-aios-alpha-brain pruned/);
    await lab.until("[ $(kubectl -n aios get pods,cronjobs -o name | wc -l) = 1 ]");
    await deploy(declaration({ alpha: { ...alpha, jobs: {} }, beta_: spec.brains.beta_ }));
    expect(await as("alpha", "cat work notes/note")).toBe("work\nnote");
  });

  step("a brain moves to a host and back with its files", async () => {
    const host = await new LabHost().boot();
    try {
      await host.apply({ brains: { alpha: {} }, monitor: { enabled: false } });
      const { out, err } = await lab.cli("export", "alpha", "out.tar.gz", "--namespace", "aios");
      expect(out + err).toContain(`"${R}/projects/notes" is not in the archive`);
      await must(lab.cli("import", "alpha", "out.tar.gz", ...host.target));
      await host.as("alpha", "echo more >>work; mkdir -p .claude/memory; echo fact >.claude/memory/one");
      await must(lab.cli("export", "alpha", "back.tar.gz", ...host.target));
      await as("alpha", "rm work tick keeper");
      await must(lab.cli("import", "alpha", "back.tar.gz", "--namespace", "aios"));
      expect(await as("alpha", "cat work .claude/memory/one")).toBe("work\nmore\nfact");
      expect(await lab.verify("--namespace", "aios")).toMatchObject({ status: 0, problems: [] });
    } finally {
      await host.stop();
    }
  });

  step("verify finds a guard that is gone", async () => {
    await lab.sh(
      "kubectl -n aios delete networkpolicy horizon-aios-deny-all; kubectl label namespace aios pod-security.kubernetes.io/enforce-",
    );
    expect(await lab.verify("--namespace", "aios")).toMatchObject({
      status: 2,
      problems: ["- guard Namespace/aios restricted missing", "- guard NetworkPolicy/horizon-aios-deny-all missing"],
    });
    await lab.sh("kubectl apply -f pods");
  });

  step("deleting all that was applied keeps the namespace and the claims", async () => {
    expect((await lab.try(["kubectl", "delete", "--wait=false", "-f", "pods"])).err).toMatch(/holds the brains' work/);
    const claims = (await lab.get("aios", "pvc")).items.filter(({ metadata }) => !metadata.deletionTimestamp);
    expect(claims.map(({ metadata }) => metadata.name)).toContain(`workspace-${podOf("alpha")}`);
  });
});

describe.concurrent("a brain with egress and an API grant", () => {
  const [KEY, EGRESS] = ["sk-real-4c1e", "horizon-aios-gamma--egress"];
  const gamma = (script: string) => as("gamma_", script, "net");
  const secret = (name: string, key: string) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    stringData: { api_key: key },
  });

  step("its clone, its proxy and its gateway work, and the key is only in the egress pod", async () => {
    const brain = {
      egress: [`${NODE}:80`, "code.example.com"],
      apis: { ...gateway(), spare: gateway("spare").anthropic },
      grants: { site: "read" },
      pod: { ...small, secretSources: { spare: { secretKeyRef: { name: "store", key: "api_key" } } } },
    };
    const spec = { adminPod: small, projects: { site: { git: `http://${NODE}/copy` } }, brains: { gamma_: brain } };
    const { notices, warnings } = await synth(spec, "net", "--namespace", "net");
    expect([warnings, notices.slice(1)]).toEqual([[], [expect.stringContaining(`secret generic ${EGRESS} `)]]);
    await lab.sh("kubectl apply -f net/00-namespace.yaml");
    await lab.apply([secret(EGRESS, KEY), secret("store", KEY)], "--namespace=net");
    await lab.sh("kubectl apply -f net");
    await lab.ready("net");
    expect(await lab.sh("kubectl apply -f net")).not.toMatch(/configured/);

    expect(await gamma(`cat site/version; curl -sSf http://${NODE}/; ${ASK_MODEL}`)).toMatch(
      /^one\nreached[^]*message_stop/,
    );
    expect(seen()).toContain(`/v1/messages ${KEY}`);
    expect(await gamma("curl -s -o /dev/null -w '%{http_code}' http://denied.example.com/")).toBe("403");
    const search = `grep -rsl ${KEY.replace(/.$/, "[$&]")} /etc /run /opt /tmp /mnt /proc/[0-9]*/environ || true`;
    expect(await gamma(search)).toBe("");
    expect(await lab.sh(`kubectl -n net exec ${EGRESS}-0 -- sh -c '${search}'`)).toContain(
      "/run/secrets/horizon_aios/api_key/",
    );
    expect(await lab.sh(`kubectl -n net logs ${EGRESS}-0`)).toMatch(
      /"verdict":"allowed","method":"GET"[^]*"verdict":"allowed","method":"GET"/,
    );
    expect(await must(lab.cli("audit", "--denied", "--namespace", "net"))).toContain('"denied.example.com"');
  });

  step("verify says that NetworkPolicy is not enforced, until the port that it forbids is closed", async () => {
    const verify = () => lab.verify("net.config.ts", "--namespace", "net");
    expect(await verify()).toEqual({ status: 2, problems: [unenforced("gamma_")], accounts: ["gamma_"] });
    await must(
      lab.try([
        SANDBOX,
        "run",
        lab.cluster,
        "sh",
        "-c",
        `iptables -t raw -I PREROUTING -p tcp --dport 61001 -d $0 -j DROP`,
        await gamma("echo $HORIZON_EGRESS_HOST"),
      ]),
    );
    expect(await verify()).toMatchObject({ status: 0, problems: [] });
  });

  step("admission keeps the key and the egress pod's identity from the brain's pod", async () => {
    const { template } = (await lab.get("net", "statefulset/horizon-aios-gamma--brain")).spec;
    const admit = async (change) => {
      const pod = { apiVersion: "v1", kind: "Pod", ...structuredClone(template) };
      pod.metadata.name = "trial";
      pod.spec.volumes.push({ name: "workspace", emptyDir: {} });
      change(pod.spec, pod.metadata.labels);
      const argv = ["kubectl", "-n", "net", "create", "--dry-run=server", "-f", "-"];
      return (await lab.try(argv, { input: JSON.stringify(pod) })).err;
    };
    const mounting = (secretName: string) => (spec) => spec.volumes.push({ name: "key", secret: { secretName } });
    const changes = [
      () => undefined,
      mounting(EGRESS),
      mounting("store"),
      (spec) => (spec.containers[0].envFrom = [{ secretRef: { name: EGRESS } }]),
      (spec) => (spec.serviceAccount = spec.serviceAccountName = EGRESS),
      (spec, labels) => (labels["horizon.aios/companion"] = labels["horizon.aios/brain"]),
    ];
    expect(await Promise.all(changes.map(admit))).toEqual([
      "",
      ...[/egress pod/, /egress pod/, /egress pod/, /service account/, /egress pod too/].map((one) =>
        expect.stringMatching(one),
      ),
    ]);
  });

  step("a rotated key is taken with no restart", async () => {
    await lab.apply([secret(EGRESS, "sk-rotated")], "--namespace=net");
    // The kubelet would take a minute, unless the pod changes.
    await lab.sh(`kubectl -n net annotate pod ${EGRESS}-0 rotated=yes`);
    await expect
      .poll(async () => (await gamma(ASK_MODEL), seen()), { timeout: 120_000, interval: 1000 })
      .toContain("/v1/messages sk-rotated");
    expect((await lab.get("net", `pod/${EGRESS}-0`)).status.containerStatuses[0].restartCount).toBe(0);
  });
});

test.concurrent("a long task is a Job that resumes in a new pod, waits at a gate, and runs once", async () => {
  const ref = await lab.sh(`mkdir -p python/root; (${placeStandIn("python/root")})
    (cd $HORIZON_LAB_ROOTFS; cp -a --parents usr/bin/python3* usr/lib/python3.* usr/lib/python3/dist-packages/yaml $OLDPWD/python/root)
    printf 'FROM ${BASE_IMAGE}\\nCOPY root/ /\\n' >python/Dockerfile; docker build -q -t localhost/python:lab python >&2`);
  const task = (script: string, fields = {}) => ({
    source: { git: STAND_IN, ref },
    task: {
      prompt: "Do it.",
      strategy: { kind: "single" },
      agent: { type: "custom", model: "none", extra: { command: sh(`cd; ${script}`) } },
      ...fields,
    },
    notify: { command: sh("cat >>told") },
  });
  const longTasks = {
    move: task("echo >>starts; [ -e go ] || sleep 600", {
      milestone_validators: [{ id: "v", type: "shell", config: { command: "[ -e ~/mended ]" } }],
    }),
    errs: task("false"),
  };
  const spec = (env) => ({
    adminPod: small,
    brains: { alpha: { automation: "scheduled", pod: small, longTasks, env } },
  });
  await lab.synth(
    spec({}),
    "task-image",
    "--images-only",
    "--target",
    "docker",
    "--base-image",
    "localhost/python:lab",
  );
  await lab.sh("docker build -q --target brain -t localhost/brain:task task-image");
  await lab.load("localhost/brain:task");
  const deploy = async (env) => {
    const { notices } = await synth(spec(env), "tasks", "--namespace", "tasks", "--image", "localhost/brain:task");
    await lab.sh(notices.join("\n").match(/Apply it with: (.*)/)[1]);
  };
  const until = (script: string) =>
    lab.until(`kubectl -n tasks exec ${podOf("alpha")} -c brain -- sh -c '${script}' 2>/dev/null`);
  const untilJob = (name: string, condition: string) =>
    lab.sh(`kubectl -n tasks wait job -l horizon.aios/job=${name} --for=condition=${condition} --timeout=180s`);

  await deploy({});
  await until("[ -s starts ] && touch go");
  await untilJob("errs", "Failed");
  // Another pod is another Job, for the finished task too.
  await deploy({ CHANGED: "yes" });
  await until('[ "$CHANGED" ] && grep -q paused told && touch mended');
  await must(lab.cli("approve", "alpha", "move", "--namespace", "tasks"));
  expect(await must(lab.cli("watch", "alpha", "move", "--namespace", "tasks"))).toMatch(/succeeded.*sessions 3\.$/);
  await Promise.all([untilJob("move", "Complete"), untilJob("errs", "Failed")]);
  const told = (await as("alpha", "cat told", "tasks")).split("\n").map((line) => JSON.parse(line));
  expect(told.map(({ job, result, gate }) => `${job} ${result ?? gate}`)).toEqual([
    "errs agent-failed",
    "move validator_paused",
    "move success",
  ]);
  await lab.sh("kubectl -n tasks delete statefulset --all");
});

test.concurrent("the whole install runs in one pod, in a baseline namespace", async () => {
  await synth(
    { brains: { one: {}, two: {} }, projects: declaration().projects },
    "whole",
    "--layout",
    "shared",
    "--namespace",
    "whole",
  );
  await lab.sh("kubectl apply -f whole");
  await lab.ready("whole");
  expect(await lab.verify("whole.config.ts", "--namespace", "whole")).toEqual({
    status: 0,
    problems: [],
    accounts: ["nobody", "one", "two"],
  });
  const shell = (script) => lab.cli("shell", "one", "--namespace", "whole", "--", ...sh(script));
  expect(await must(shell("whoami; touch work"))).toBe("one");
  expect((await shell(`ls ${R}/brains/two`)).status).not.toBe(0);

  await synth({ brains: { one: {} } }, "whole", "--layout", "shared", "--namespace", "whole");
  await lab.sh("kubectl apply -f whole");
  await lab.until("kubectl -n whole logs horizon-aios-admin-0 2>&1 | grep -q 'built from another declaration'");
  await lab.sh("kubectl -n whole delete statefulset --all");
});

test.concurrent("the inputs of two HorizonKubernetes share a cluster, and pass verify", async () => {
  const spec = {
    adminPod: small,
    brains: { alpha: { env: { BUCKET: { param: "bucket" } }, secrets: { API_KEY: "api_key" }, pod: small } },
  };
  const specs = {
    staging: spec,
    production: { ...spec, brains: { alpha: { ...spec.brains.alpha, apis: gateway("model_key") } } },
  };
  const { resources, retained } = await runWithMocks(
    lab.folder,
    `for (const namespace of ["staging", "production"]) new horizon.HorizonKubernetes(namespace, {
      install: declare(${JSON.stringify(specs)}[namespace]), namespace, images: { admin: "${images.admin}", brain: pulumi.output("${images.brain}") },
      params: { bucket: pulumi.output(namespace + " $(HOME)") }, secrets: { api_key: ${JSON.stringify(SECRET)}, ...(namespace === "production" && { model_key: "sk-pulumi" }) } }, { transformations });`,
    lab.env,
  );
  for (const namespace of ["staging", "production"]) {
    await lab.ready(namespace);
    expect(await lab.verify(lab.declare(specs[namespace]), "--namespace", namespace)).toEqual({
      ...(namespace === "staging" ? { status: 0, problems: [] } : { status: 2, problems: [unenforced("alpha")] }),
      accounts: ["alpha"],
    });
    expect(await as("alpha", 'echo "$BUCKET|$API_KEY"', namespace)).toBe(`${namespace} $(HOME)|${SECRET}`);
  }
  await as("alpha", ASK_MODEL, "production");
  expect(seen()).toContain("/v1/messages sk-pulumi");
  expect(retained).toEqual(["staging-staging", "production-production"]);
  expect(
    resources.filter(({ inputs }) => JSON.stringify(inputs).includes("marker-7f3a")).map(({ type }) => type),
  ).toEqual(Array(2).fill("kubernetes:core/v1:Secret"));
  expect(readFileSync(`${lab.folder}/seen-test.json`, "utf8")).toContain("horizon.aios/secret-version");
});

test.concurrent("the Kubernetes provider applies HorizonKubernetes, and its destroy spares the claims", async () => {
  const project = new TerraformProject();
  project.wrapper = [SANDBOX, "run", lab.cluster];
  project.env = { TF_VAR_secret: SECRET, TF_VAR_key: "sk-terraform", TF_VAR_namespace: "terraform" };
  const { alpha } = declaration().brains;
  const resources = { requests: { cpu: "0.01" }, limits: { memory: "1024Mi" } };
  alpha.jobs.tick.notify.webhook += "/terraform";
  const spec = {
    ...declaration(),
    projects: { api: { git: `git://${NODE}/copy` } },
    brains: {
      alpha: {
        ...alpha,
        grants: { api: "read" },
        egress: [`${NODE}:8000-9500`],
        apis: gateway("model_key"),
        pod: { resources },
      },
    },
  };
  await project.synth(`
    provider("kubernetes", "hashicorp/kubernetes", { config_path: "${lab.env.KUBECONFIG}" });
    new horizon.HorizonKubernetes(stack, "main", {
      install: declare(${JSON.stringify(spec)}), images: ${JSON.stringify(images)},
      namespace: variable("namespace", { sensitive: false }).stringValue,
      params: { bucket: "\${late} $(HOME)" }, secrets: { api_key: variable("secret").stringValue, model_key: variable("key").stringValue } })`);
  await project.run("init");
  expect(await project.apply()).not.toContain("marker-7f3a");
  expect(await lab.verify(lab.declare(spec), "--namespace", "terraform")).toMatchObject({
    problems: [unenforced("alpha")],
  });
  await as("alpha", ASK_MODEL, "terraform");
  expect(seen()).toContain("/v1/messages sk-terraform");
  expect(await as("alpha", 'echo "$BUCKET|$API_KEY|$AWKWARD"', "terraform")).toBe(
    `\${late} $(HOME)|${SECRET}|${AWKWARD}`,
  );
  await project.expectNoChanges();

  project.env.TF_VAR_secret = "rotated";
  await project.apply();
  await lab.ready("terraform");
  expect(await as("alpha", "echo $API_KEY", "terraform")).toBe("rotated");

  expect((await project.try("destroy", "-auto-approve")).out.replace(/\s+/g, " ")).toMatch(/holds the brains' work/);
  expect(await lab.sh("kubectl -n terraform get statefulsets,pvc -o name")).toMatch(
    /^(persistentvolumeclaim.*\n?){2}$/,
  );
  project.remove();
});
