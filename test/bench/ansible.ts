import assert from "node:assert";
import { copyFileSync, writeFileSync } from "node:fs";
import { type LabHost, SYS } from "../support/lab-host";
import { exec, must } from "../support/shell";

/** All that an apply made, but for what the monitor writes and systemd links. */
const MADE = `find /opt /etc /usr/local /var/log \\( -path '${SYS}/logs/*/*' -o -name '*.wants' -o -name 'aios-monitor.service' \\) -prune -o -path '*aios*'`;
const lines = (text: string) => text.split("\n").sort();

function stateOf(host: LabHost) {
  return host.sh(`${MADE} ! -type l -print0 | sort -z | xargs -0 getfacl -np
    ${MADE} -type f -exec sha256sum {} + | sort; ${MADE} -type l -printf '%p %l\\n' | sort
    sort /etc/passwd; for name in $(cut -d: -f1 /etc/passwd | sort); do id $name; done`);
}

/** Reads a converged host, and gives the playbook what it needs to make the same one. */
export async function playbookFor(host: LabHost, humans: string[]) {
  const entries = async (file: string) =>
    lines(await host.sh(`awk -F: '$3 > 2000000000' /etc/${file}`)).map((line) => line.split(":"));
  const paths = lines(await host.sh(`${MADE} ! -type l -print`));
  const folders = lines(await host.sh(`${MADE} -type d -printf '%p %u %g %#m\\n'`)).map((line) => line.split(" "));
  await host.sh(`${MADE} ! -type d -print0 | tar --null -T - -czf /root/files.tar.gz 2>/dev/null`);
  copyFileSync(host.path("/root/files.tar.gz"), `${host.state}/files.tar.gz`);
  const variables = {
    ansible_python_interpreter: "/usr/bin/python3",
    ansible_port: host.port,
    local_groups: (await entries("group")).map(([name, , gid]) => ({ name, gid })),
    brains: (await entries("passwd")).map(([name, , uid, , comment, home]) => ({ name, uid, comment, home })),
    humans,
    folders: folders.map(([path, owner, group, mode]) => ({ path, owner, group, mode })),
    archive: `${host.state}/files.tar.gz`,
    acl_paths: paths,
    acls: (await must(host.exec(["getfacl", "-np", ...paths]))).trimEnd(),
  };
  writeFileSync(`${host.state}/variables.json`, JSON.stringify(variables));
  const wanted = await stateOf(host);

  const argv = ["ansible-playbook", "-i", "127.0.0.1,", "-u", "root", "--private-key", `${host.state}/key`];
  const env = {
    LC_ALL: "C.UTF-8",
    ANSIBLE_HOME: `${host.state}/ansible`,
    ANSIBLE_PIPELINING: "true",
    ANSIBLE_SSH_ARGS: `-F none -o ControlMaster=auto -o ControlPersist=2s -o UserKnownHostsFile=${host.state}/known_hosts`,
    ANSIBLE_SSH_CONTROL_PATH_DIR: host.state,
  };
  return {
    /** Returns how many tasks changed something. */
    async run() {
      const flags = ["-e", `@${host.state}/variables.json`, `${__dirname}/playbook.yaml`];
      // Ansible refuses the non-blocking sockets that Node gives a child.
      const recap = await must(
        exec(["bash", "-c", 'set -o pipefail; "$@" </dev/null 2>&1 | cat', "-", ...argv, ...flags], { env }),
      );
      return Number(/changed=(\d+)/.exec(recap)[1]);
    },
    madeTheSame: async () => assert.equal(await stateOf(host), wanted),
  };
}
