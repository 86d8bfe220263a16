import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import type { Report } from "../../lib/core/report";
import { hostScript } from "../../lib/targets/host/host-script";
import { modelOf } from "./declare";
import { exec, must, PROJECT } from "./shell";

export const R = "/opt/aios";
export const SYS = `${R}/horizon_system`;
export const STATE = `${R}/brains/.horizon_aios`;

export function freePort(): Promise<number> {
  return new Promise((done) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address();
      server.close(() => done(port));
    });
  });
}

/** A throw-away Debian host with systemd and sshd. Nothing in the tests provisions any other machine. */
export class LabHost {
  state = "";
  port = 0;
  private init = "";

  async boot(nspawnOptions: string[] = []) {
    const rootfs = process.env.HORIZON_LAB_ROOTFS;
    if (!rootfs) throw new Error("Run the host tests with test/run.sh, which prepares the lab.");
    this.state = mkdtempSync("/var/tmp/horizon-lab-");
    this.port = await freePort();
    await must(exec([`${PROJECT}/test/lab/host.sh`, "up", rootfs, this.state, `${this.port}`, ...nspawnOptions]));
    return this.findInit();
  }

  /** As after a power cut. */
  async reboot() {
    await must(exec([`${PROJECT}/test/lab/host.sh`, "reboot", this.state]));
    await this.findInit();
  }

  private async findInit() {
    this.init = await must(exec(["pgrep", "-P", readFileSync(`${this.state}/nspawn.pid`, "utf8").trim()]));
    return this;
  }

  async stop() {
    await must(exec([`${PROJECT}/test/lab/host.sh`, "down", this.state]));
  }

  /** Where a path of the host is on this machine. */
  path(path: string) {
    return `/proc/${this.init}/root${path}`;
  }

  write(path: string, content: string | Buffer, mode = 0o644) {
    writeFileSync(this.path(path), content, { mode });
  }

  /** Runs a line of shell before each Perl that the runtime starts, until the next `reset`. */
  beforePerl(line: string) {
    this.write("/usr/local/sbin/perl", `#!/bin/sh\n${line}\nexec /usr/bin/perl "$@"`, 0o755);
  }

  get connection() {
    return {
      host: "127.0.0.1",
      port: this.port,
      user: "root",
      privateKey: readFileSync(`${this.state}/key`, "utf8"),
      hostKey: readFileSync(this.path("/etc/ssh/ssh_host_ed25519_key.pub"), "utf8"),
    };
  }

  /** The CLI's options for this host. */
  get target() {
    const { port, hostKey } = this.connection;
    return ["--host", "root@127.0.0.1", "--port", `${port}`, "--identity", `${this.state}/key`, "--host-key", hostKey];
  }

  /** Enters the host directly, which is far quicker than SSH. */
  exec(argv: string[], input = "") {
    const clean = [
      "env",
      "-i",
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
      "HOME=/root",
      "LC_ALL=C.UTF-8",
    ];
    return exec(["nsenter", "--target", this.init, "--all", "--wdns=/", ...clean, ...argv], { input });
  }

  /** As root; it must work. */
  sh(script: string, input = "") {
    return must(this.exec(["bash", "-ec", script], input));
  }

  /** In a login shell of the account. */
  login(user: string, script: string) {
    return this.exec(["runuser", "-l", user, "-s", "/bin/bash", "-c", `set -e; ${script}`]);
  }

  as(user: string, script: string) {
    return must(this.login(user, script));
  }

  async can(user: string, script: string) {
    return (await this.login(user, script)).status === 0;
  }

  addHumans(...names: string[]) {
    return this.sh(names.map((name) => `useradd -m -s /bin/bash ${name}`).join("\n"));
  }

  private scripts = 0;

  /** Puts the host script of a declaration on the host. */
  stage(spec) {
    const path = `/root/provision-${this.scripts++}.sh`;
    this.write(path, hostScript(modelOf(spec)), 0o700);
    return path;
  }

  async run(spec, command: string, { args = [], params = undefined, secrets = undefined } = {}): Promise<Report> {
    const argv = [typeof spec === "string" ? spec : this.stage(spec), command, "--json", "--values-on-stdin", ...args];
    const { status, out, err } = await this.exec(argv, JSON.stringify({ params, secrets }));
    if (!out.startsWith("{")) throw new Error(`exit ${status}: ${out}${err.slice(-3000)}`);
    const report = JSON.parse(out);
    assert.equal(status, report.status);
    return report;
  }

  /** Applies, and expects the proof to pass and nothing to be left to do. */
  async apply(spec, options = {}) {
    const script = typeof spec === "string" ? spec : this.stage(spec);
    const report = await this.run(script, "apply", options);
    assert.deepEqual([...report.faults, ...(report.proof?.findings ?? []), ...(report.proof?.untried ?? [])], []);
    assert.deepEqual((await this.run(script, "plan", options)).changes, []);
    return report;
  }

  /** Expects the command to stop with nothing changed, and returns its messages. */
  async refuses(spec, command = "apply", options = {}) {
    const script = this.stage(spec);
    const before = await this.fingerprint();
    const { status, faults } = await this.run(script, command, options);
    assert.equal(status, 1);
    const known = new Set(before.split("\n"));
    const after = await this.fingerprint();
    assert.deepEqual(
      after.split("\n").filter((line) => !known.has(line)),
      [],
    );
    assert.equal(after.length, before.length);
    return faults.map(({ construct, field, problem, fix }) => `${construct}, ${field}: ${problem}. ${fix}`).join("\n");
  }

  /** Waits until the monitor, if there is one, has nothing left to log. */
  settle() {
    return this.sh(`size() { cat ${SYS}/logs/horizon_aios_state/monitor.head 2>/dev/null || true; }
      until [ "$(size)" = "$(sleep 0.15; size)" ]; do :; done`);
  }

  /** The audit records of a stream. */
  async records(stream: "monitor" | "activity" | "network") {
    await this.settle();
    const text = await this.sh(`cat ${SYS}/logs/horizon_aios_${stream}/*.log 2>/dev/null || true`);
    return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  }

  /** Waits for a shell condition. */
  until(condition: string, seconds = 60) {
    return must(this.exec(["timeout", `${seconds}`, "bash", "-c", `until ${condition}; do sleep 0.1; done`]));
  }

  /** Any change to a file's content, owner, mode or ACL changes its ctime. */
  async fingerprint() {
    // The monitor may still be logging earlier changes, so its files count by their inode alone.
    await this.settle();
    return this.sh(`{ find /opt /etc /srv /home /usr/local -name horizon_aios_state -prune -o \\
      -path '*/horizon_aios_monitor/*' -printf '%p %i\\n' -o -printf '%p %i %C@\\n'; ls -A /var/tmp /tmp; } | sort`);
  }

  /** Back to a host that never had an install. */
  reset() {
    return this.sh(`
      systemctl stop 'horizon_aios*'; systemctl reset-failed; find /etc/systemd /etc/ssh /etc/sudoers.d /etc/polkit-1 /var/log -name '*aios*' -delete
      for user in $(awk -F: '$5 ~ /^Horizon/ { print $1 }' /etc/passwd); do pkill -KILL -u $user || true; userdel -f $user 2>/dev/null; done
      for group in $(awk -F: '$3 > 2000000000 { print $1 }' /etc/group); do groupdel $group; done
      rm -rf /opt/* /srv/* /run/horizon_aios/compiled /etc/horizon_aios /etc/profile.d/horizon_aios* /etc/cron.deny /usr/local/sbin/* /usr/local/bin/horizon-aios`);
  }
}
