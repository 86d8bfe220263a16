import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hostScript } from "../../lib/targets/host/host-script";
import { parseConnection } from "../../lib/transport/connection";
import { callHost } from "../../lib/transport/host-client";
import { modelOf } from "../support/declare";
import { freePort, R } from "../support/lab-host";
import { useHost } from "../support/use-host";
import { cli, exec, must } from "../support/shell";

const host = useHost();
const script = hostScript(modelOf({ brains: { alpha: {} } }));
const call = (connection, command = "plan") =>
  callHost({
    construct: "Test",
    connection: parseConnection("Test", { ...host.connection, ...connection }),
    script,
    args: [command],
  });
let stranger;

beforeAll(async () => {
  await must(exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", `${host.state}/stranger`]));
  const read = (name) => must(exec(["cat", `${host.state}/${name}`]));
  stranger = { privateKey: await read("stranger"), publicKey: await read("stranger.pub") };
  await host.sh(`for user in deployer plain; do useradd -m $user; cp -r /root/.ssh /home/$user; chown -R $user /home/$user; done
    echo 'deployer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deployer`);
});

test("an unreachable host, a refused login, a changed host key and missing sudo each have their own message", async () => {
  await expect(call({ port: await freePort(), waitSeconds: 1 })).rejects.toThrow(
    /connection\.host: .* cannot be reached within 1 s/,
  );
  await expect(call({ privateKey: stranger.privateKey, waitSeconds: 600 })).rejects.toThrow(
    /refused the login of root/,
  );
  await expect(call({ hostKey: stranger.publicKey, waitSeconds: 600 })).rejects.toThrow(
    /host key of .* is not the declared one/,
  );
  await expect(call({ hostKey: undefined, sshOptions: { UserKnownHostsFile: "/dev/null" } })).rejects.toThrow(
    /is not in your known_hosts.*log in once/,
  );
  await expect(call({ user: "plain" })).rejects.toThrow(/cannot use sudo without a password/);
  expect(await host.sh("journalctl -u ssh | grep -c 'authenticating user root'")).toBe("1");
});

test("the runtime travels only to a host that lacks it, and a changed copy is never run", async () => {
  const sent = async () => {
    const log = `${host.state}/ssh.log`;
    writeFileSync(`${host.state}/proxy`, `tee ${log} | socat - TCP:127.0.0.1:${host.port}`);
    expect((await call({ sshOptions: { ProxyCommand: `sh ${host.state}/proxy` } }, "apply")).status).toBe(0);
    return statSync(log).size;
  };
  onTestFinished(async () => void (await host.reset()));
  expect(await sent()).toBeGreaterThan(script.length);
  expect(await sent()).toBeLessThan(script.length / 20);
  await host.sh('sed -i --follow-symlinks \'s/"Host script"/"Host scrip!"/\' /usr/local/sbin/horizon_aios');
  expect(await sent()).toBeGreaterThan(script.length);

  // What V8 compiled of another runtime, or half of ours, is set aside.
  for (const spoil of ["printf 0000 | dd conv=notrunc status=none of=$0", "truncate -s 70 $0"]) {
    await must(host.exec(["sh", "-c", spoil, "/run/horizon_aios/compiled"]));
    const spoilt = await host.sh("cksum /run/horizon_aios/compiled");
    await sent();
    expect(await host.sh("cksum /run/horizon_aios/compiled")).not.toBe(spoilt);
  }
  expect(await host.can("alpha", "cat /run/horizon_aios/compiled")).toBe(false);
});

test("a login that holds back the input until it ends is no deadlock", async () => {
  await host.sh(
    `chsh -s /bin/bash deployer; mv /home/deployer/.bashrc /root/kept; echo 'exec < <(cat >/tmp/input; cat /tmp/input)' >/home/deployer/.bashrc`,
  );
  onTestFinished(async () => void (await host.sh("mv /root/kept /home/deployer/.bashrc; chsh -s /bin/sh deployer")));
  expect((await call({ user: "deployer" })).status).toBe(2);
  expect(Number(await host.sh("wc -c </tmp/input"))).toBeGreaterThan(script.length);
});

test("requiretty is named, and not taken for a missing NOPASSWD", async () => {
  await host.sh("echo 'Defaults requiretty' >/etc/sudoers.d/tty");
  onTestFinished(async () => void (await host.sh("rm /etc/sudoers.d/tty")));
  await expect(call({ user: "deployer" })).rejects.toThrow(/sets requiretty. Fix: .*`Defaults:USER !requiretty`/);
  await host.sh("echo 'Defaults:deployer !requiretty' >>/etc/sudoers.d/tty");
  expect((await call({ user: "deployer" })).status).toBe(2);
});

test("keys work as they are pasted, and the check can be waived by name", async () => {
  const { privateKey, hostKey } = host.connection;
  const pasted = {
    privateKey: `\uFEFF${privateKey.trim().replaceAll("\n", "\r\n")}`,
    hostKey: `# scan\r\n[vm]:22 ${hostKey}\r\n`,
  };
  expect((await call(pasted)).status).toBe(2);
  expect((await call({ hostKey: undefined, insecureSkipHostKeyCheck: true })).status).toBe(2);
});

test("keys work from a TEMP with odd signs, and as Windows PowerShell saves them", async () => {
  const TMPDIR = `${host.state}/100%d of O'Neil`;
  mkdirSync(TMPDIR);
  const saved = (name: string, text: string) => {
    writeFileSync(`${TMPDIR}/${name}`, `\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
    return `${TMPDIR}/${name}`;
  };
  const { privateKey, hostKey } = host.connection;
  const keys = ["--identity", saved("key", privateKey), "--host-key", saved("key.pub", hostKey)];
  expect((await cli(["verify", ...host.target, ...keys], { env: { TMPDIR } })).err).toContain("no install of ours");
});

test("it waits for a host whose SSH is not up yet, and applies through sudo", async () => {
  await host.sh("systemctl stop ssh; systemd-run --on-active=2 --timer-property=AccuracySec=100ms systemctl start ssh");
  const report = await call({ user: "deployer", waitSeconds: 60 }, "apply");
  expect(report.proof.violations).toBe(0);
  expect(await host.sh(`grep provisioned_by ${R}/brains/alpha/.aios_provision.json`)).toMatch(/"deployer"/);
});

test("the CLI verifies the host's last declaration, as a table and as JSON", async () => {
  expect(await cli(["verify", ...host.target])).toMatchObject({
    status: 0,
    out: expect.stringMatching(/alpha +brain[^]*Isolated/),
  });
  await host.sh(`setfacl -m u:alpha:rx ${R}/horizon_system/logs`);
  const table = await cli(["verify", ...host.target]);
  expect(table.status).toBe(2);
  expect(table.out).toMatch(
    /alpha +read +\/opt\/aios\/horizon_system\/logs +denied +allowed +Posture rule "brains-logs-deny"/,
  );
  expect(JSON.parse((await cli(["verify", "--json", ...host.target])).out).proof.findings[0]).toEqual({
    who: "alpha",
    path: `${R}/horizon_system/logs`,
    access: "read",
    expected: "denied",
    seen: "allowed",
    declaration: 'Posture rule "brains-logs-deny"',
  });
});

test("the synthesized script takes its values from files as people save them", async () => {
  const file = `${host.state}/horizon.config.ts`;
  writeFileSync(
    file,
    `import { Brain, HorizonInstall, param } from "horizon-iac";
    const aios = new HorizonInstall("aios");
    new Brain(aios, "alpha", { role: "Is here.", env: { PORT: param("port") } });
    export default aios;`,
  );
  await must(cli(["synth", file, "--target", "host", "--out", host.path("/root/out")]));
  const run = (...args) => host.exec(["/root/out/horizon_aios_provision.sh", ...args]);

  host.write("/root/params.json", '{"port": hunter2}');
  const broken = await run("apply", "--params", "/root/params.json");
  expect(broken).toMatchObject({ status: 1, err: expect.stringMatching(/is not JSON/) });
  expect(broken.err).not.toContain("hunter2");

  host.write("/root/params.json", '\uFEFF{\r\n"port": 8080\r\n}\r\n\r\n');
  expect((await run("plan", "--params", "/root/params.json")).status).toBe(2);
  expect((await run("apply", "--params", "/root/params.json")).status).toBe(0);
  expect(await run("plan")).toMatchObject({ status: 0, out: "No changes.\n" });
  expect(await host.as("alpha", "echo $PORT")).toBe("8080");
  expect(await run("aply")).toMatchObject({ status: 1, err: expect.stringMatching(/no command "aply"/) });
});

describe("a login that prints", () => {
  const target = () => host.target.map((one) => one.replace("root@", "deployer@"));
  const bashrc = (text: string) => host.write("/home/deployer/.bashrc", text);
  beforeAll(async () => {
    await host.sh("chsh -s /bin/bash deployer; cp /etc/pam.d/sudo /root/sudo.pam");
    await host.apply({ brains: { alpha: {} } });
    await host.as("alpha", "head -c 3000000 /dev/urandom >work");
  });
  afterEach(() => host.sh("rm -f /home/deployer/.bashrc; cp /root/sudo.pam /etc/pam.d/sudo"));

  test("changes no archive, report or output", async () => {
    const quiet = await cli(["audit", "--verify", "--json", ...target()]);
    await host.sh("sed -i '2i session optional pam_exec.so stdout /bin/echo With great power' /etc/pam.d/sudo");
    expect((await host.as("deployer", "sudo -n true")).trim()).toContain("With great power");
    bashrc(`echo Welcome; printf '{"version":1,"command":"x'; printf 'ssh: connect to host' >&2; set -x
      trap 'printf Goodbye; printf Goodbye >&2' EXIT`);
    expect(await cli(["audit", "--verify", "--json", ...target()])).toEqual(quiet);
    expect(await cli(["shell", "alpha", ...target(), "--", "sh", "-c", "printf a; printf b >&2; exit 255"])).toEqual({
      status: 255,
      out: "a",
      err: "b",
    });
    const line = ["node", "dist/lib/cli/main.js", "shell", "alpha", ...target(), "--", "tty"].map((one) => `'${one}'`);
    const terminal = await exec(["bash", "-c", 'sleep 5 | script -qec "$1" /dev/null', "-", line.join(" ")]);
    expect(terminal.out).toMatch(/^\/dev\/pts\/\d+\s+(Connection to \S+ closed\.\s+)?$/);

    const archive = `${host.state}/greeted.tar.gz`;
    await must(cli(["export", "alpha", archive, ...target()]));
    expect(await must(exec(["bash", "-c", `gzip -t ${archive} && tar -xOf ${archive} ./work | sha256sum`]))).toBe(
      await host.as("alpha", "sha256sum <work"),
    );
    await must(cli(["import", "alpha", archive, ...target()]));
    expect(JSON.parse(await must(cli(["plan", "--json", ...target()]))).changes).toEqual([]);
  });

  test("with requiretty, an operator's command says so too", async () => {
    await host.sh("echo 'Defaults requiretty' >/etc/sudoers.d/tty");
    onTestFinished(async () => void (await host.sh("rm /etc/sudoers.d/tty")));
    for (const command of [["status"], ["shell", "alpha"]])
      expect((await cli([...command, ...target()])).err).toContain("!requiretty");
  });

  test("into the archive itself, or that cuts it short, leaves no file", async () => {
    for (const filter of ["head -c 100000; echo mail; exec cat", "head -c 100000; exec cat >/dev/null"]) {
      bashrc(`exec > >(${filter})`);
      expect(await cli(["export", "alpha", `${host.state}/spoilt.tar.gz`, ...target()])).toMatchObject({
        status: 1,
        err: expect.stringMatching(/spoilt\.tar\.gz", file: arrived damaged/),
      });
      expect(readdirSync(host.state).filter((name) => name.startsWith("spoilt"))).toEqual([]);
    }
  });

  test("and ends before our command is an error", async () => {
    bashrc("echo Use the portal; exit 0");
    for (const command of [["status"], ["export", "alpha", `${host.state}/none.tar.gz`]]) {
      expect(await cli([...command, ...target()])).toMatchObject({
        status: 1,
        err: expect.stringMatching(/ended without running our command \("Use the portal"\)/),
      });
    }
    expect(existsSync(`${host.state}/none.tar.gz`)).toBe(false);
  });
});
