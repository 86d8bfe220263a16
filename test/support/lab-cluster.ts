import { mkdirSync, writeFileSync } from "node:fs";
import { LabDocker, SANDBOX, TOOLS } from "./lab-docker";
import { exec, must, PROJECT } from "./shell";

export const NODE = "10.200.0.1";

/** A throw-away cluster of one node, beside the Docker daemon that builds its images. */
export class LabCluster extends LabDocker {
  private volumes = 0;

  get cluster() {
    return `${this.folder}/k8s`;
  }

  async start() {
    const docker = super.start();
    await Promise.all([docker, must(exec([`${PROJECT}/test/lab/k8s-start.sh`, this.cluster, TOOLS]))]);
    // The API listens only inside the sandbox.
    mkdirSync(`${this.folder}/bin`);
    writeFileSync(
      `${this.folder}/bin/kubectl`,
      `#!/bin/sh\nexec ${SANDBOX} run ${this.cluster} ${TOOLS}/bin/kubectl "$@"\n`,
      { mode: 0o755 },
    );
    Object.assign(this.env, {
      PATH: `${this.folder}/bin:${process.env.PATH}`,
      KUBECONFIG: `${this.cluster}/kubeconfig`,
      KUBECACHEDIR: `${this.folder}/cache`,
    });
    return this;
  }

  async stop() {
    await must(exec([SANDBOX, "stop", this.cluster]));
    await super.stop();
  }

  load(...images: string[]) {
    return this.sh(`docker save ${images.join(" ")} | ${SANDBOX} run ${this.cluster} ctr -n k8s.io images import -`);
  }

  /** The cluster has no provisioner. These are root's and closed, as a new disk is, so pods depend on fsGroup. */
  addVolumes(count: number, storageClassName?: string) {
    const items = Array.from({ length: count }, () => {
      const name = `disk-${this.volumes++}`;
      mkdirSync(`${this.folder}/${name}`, 0o755);
      const nodeAffinity = {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "kubernetes.io/os", operator: "Exists" }] }] },
      };
      const spec = {
        capacity: { storage: "10Gi" },
        accessModes: ["ReadWriteOnce"],
        storageClassName,
        local: { path: `${this.folder}/${name}` },
        nodeAffinity,
      };
      return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec };
    });
    return this.apply(items);
  }

  apply(items: object[], ...flags: string[]) {
    return must(
      this.try(["kubectl", "apply", "-f", "-", ...flags], {
        input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
      }),
    );
  }

  async get(namespace: string, what: string) {
    return JSON.parse(await this.sh(`kubectl -n ${namespace} get ${what} -o json`));
  }

  /** Waits until every StatefulSet runs its newest template. */
  async ready(namespace: string) {
    const columns =
      "{.metadata.generation}={.status.observedGeneration} {.spec.replicas}={.status.availableReplicas} {.status.currentRevision}={.status.updateRevision}";
    const list = `kubectl -n ${namespace} get sts -o jsonpath='{range .items[*]}${columns} {end}'`;
    await this.until(
      `pairs=$(${list}) && ! printf '%s\\n' $pairs | grep -qvE '^(.*)=\\1$'`,
      Number(process.env.READY_SECONDS ?? 240),
    ).catch(async () => {
      const logs = `for pod in $(kubectl -n ${namespace} get pods -o name); do kubectl -n ${namespace} logs --all-containers --ignore-errors --tail 30 $pod || true; done`;
      throw new Error(
        await this.sh(
          `kubectl -n ${namespace} get pods,pvc; kubectl -n ${namespace} get events --field-selector type=Warning | tail; ${logs}`,
        ),
      );
    });
  }
}
