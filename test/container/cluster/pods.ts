import { describe, expect } from "vitest";
import { uidOf } from "../../../lib/features/access/accounts";
import { jobObjectName } from "../../../lib/targets/kubernetes/names";
import { KIT_CHECK } from "../../support/equipped";
import { LabHost, R, SYS } from "../../support/lab-host";
import { must } from "../../support/shell";
import { admission, applyAsTold, as, AWKWARD, declaration, lab, podOf, secret, SECRET, step, synth } from "./lab";

describe.concurrent("a pod for each brain", () => {
  async function deploy(spec) {
    const output = await applyAsTold(await synth(spec, "pods", "--params", "params.json"));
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
        secret("horizon-aios-alpha-brain", { api_key: SECRET }),
        secret("vault", { token: "of beta" }),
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
    const admit = await admission("aios", "alpha");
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
    expect((await lab.cli("runs", "alpha", "--namespace", "aios")).out).toMatch(
      /check-failed[^]*tick +schedule, try 2 +\d+ s +success/,
    );
    const name = jobObjectName("alpha", "tick");
    await lab.sh(`mv repos/api repos/away; kubectl -n aios create job offline --from=cronjob/${name}`);
    await lab.until("grep -qs 'failed (clone-failed)' hooks");
    await lab.sh("mv repos/away repos/api; kubectl -n aios delete job offline");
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

  step("deleting all that was applied, again and again, keeps the namespace and the claims", async () => {
    const prune = "kubectl apply -n aios -f pods/10-guards.yaml --prune -l horizon.aios/install=aios";
    await lab.sh(
      "kubectl -n aios label pvc --all horizon.aios/install=aios; kubectl -n aios get pvc -o yaml | kubectl apply -f -",
    );
    for (const command of [
      "kubectl delete -f pods",
      "kubectl delete -f pods",
      "kubectl delete -k pods",
      `${prune} --prune-allowlist=core/v1/PersistentVolumeClaim`,
      "kubectl -n aios delete pvc --all",
    ]) {
      expect((await lab.try(["sh", "-c", `${command} --wait=false`])).err, command).toMatch(/holds the brains' work/);
      // The server takes a second to see that a policy is gone.
      await lab.sh("sleep 1.5");
    }
    const kept = (await lab.get("aios", "pvc")).items.concat(await lab.get("aios", "namespace/aios"));
    expect(kept.map(({ metadata }) => metadata.deletionTimestamp)).toEqual(Array(5).fill(undefined));
  });

  step("with the annotation, the namespace can be deleted", async () => {
    await lab.sh(
      "kubectl annotate namespace aios horizon.aios/delete-all-work=yes; kubectl delete namespace aios --timeout=120s",
    );
  });
});
