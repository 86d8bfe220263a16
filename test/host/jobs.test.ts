import { writeFileSync } from "node:fs";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { interposed, stepsOf } from "../support/interrupt";
import { R, SYS } from "../support/lab-host";
import { cli, exec, must } from "../support/shell";
import { useHost } from "../support/use-host";

const host = useHost();
const HOME = `${R}/brains/alpha`;
const HOOK = "http://127.0.0.1:8099/hook";
const sh = (script: string) => ["sh", "-c", script];
const withJobs = (jobs, alpha = {}, beta = {}) => ({
  brains: { alpha: { automation: "scheduled", jobs, ...alpha }, beta },
});
const run = (job: string) => host.exec(["horizon_aios", "run", "alpha", job]);
const hooks = async () =>
  (await host.sh("cat /run/hooks")).split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
const mainPid = (job: string) => host.sh(`systemctl show -P MainPID horizon_aios_job-alpha-${job}`);

beforeAll(async () => {
  await host.addHumans("ops_one", "ops_two", "visitor");
  host.write(
    "/root/hooks.js",
    `require("http").createServer((request, response) => {
    let body = "";
    request.on("data", (data) => (body += data)).on("end", () => {
      require("fs").appendFileSync("/run/hooks", JSON.stringify({ url: request.url, login: request.headers.authorization, ...JSON.parse(body) }) + "\\n");
      response.end();
    });
  }).listen(8099, "127.0.0.1");`,
  );
  await host.sh(
    "groupadd reviewers; gpasswd -a ops_two reviewers; systemd-run --quiet --unit=hooks node /root/hooks.js",
  );
});
beforeEach(async () => {
  await host.reset();
  await host.sh("install -m 600 /dev/null /run/hooks");
});

test("a timer fires; the job runs as the brain, is refused outside its grants, and is recorded", async () => {
  const attempts = [
    "touch api/made",
    "cat docs/page",
    "touch docs/x",
    `ls ${R}/brains/beta`,
    `ls ${SYS}/logs`,
    "touch /srv/open/x",
    "ls /proc/1",
  ];
  const script = `{ id -un; pwd; echo $GREETING; ${attempts.map((one) => `${one} >/dev/null 2>&1 && echo yes || echo no`).join("; ")}; } >out`;
  const spec = withJobs(
    { tick: { schedule: "* * * * *", command: sh(script), notify: { webhook: HOOK } } },
    { env: { GREETING: "hi" }, grants: { api: "write", docs: "read" } },
  );
  await host.sh("mkdir -m 777 /srv/open");
  await host.apply(withJobs({}, { grants: { docs: "read" } }));
  await host.sh(`touch ${R}/projects/docs/page`);
  await host.apply(spec);
  await host.until("[ -s /run/hooks ]", 90);
  expect(await host.sh(`xargs <${HOME}/out`)).toBe(`alpha ${HOME} hi yes yes no no no no no`);

  const [started, finished] = (await host.records("activity")).filter(({ job }) => job);
  expect(started).toMatchObject({ event: "job_started", brain: "alpha", job: "tick", source: "Horizon.AIOS" });
  expect(finished).toMatchObject({ event: "job_finished", outcome: "success", invocation_id: started.invocation_id });
  expect(
    await host.can("alpha", `cat ${SYS}/logs/horizon_aios_activity/* || horizon_aios job-finished alpha tick`),
  ).toBe(false);
  expect(JSON.parse((await cli(["status", "--json", ...host.target])).out)).toMatchObject({
    monitor: "active",
    jobs: [{ brain: "alpha", job: "tick", next: expect.stringMatching(/:00 UTC$/) }],
  });
});

test("at its timeout a job is killed with its children, and the failure reaches the webhook", async () => {
  const notify = { success: "silent", failure: { webhook: { param: "hook" } } };
  const jobs = {
    slow: { command: sh("setsid sleep 600 & sleep 600"), timeout: "2s", notify },
    fine: { command: ["true"], notify },
    bad: { command: sh("echo why; exit 3"), notify },
  };
  await host.apply(withJobs(jobs), { params: { hook: HOOK.replace("//", "//me:p%40ss@") } });
  expect(await run("slow")).toMatchObject({ status: 1, out: "slow failed (timeout).\n" });
  expect(await host.sh("pgrep -u alpha || true")).toBe("");
  expect([(await run("fine")).status, (await run("bad")).status]).toEqual([0, 1]);
  expect(await hooks()).toMatchObject([
    { job: "slow", outcome: "failure", result: "timeout", login: `Basic ${btoa("me:p@ss")}` },
    { job: "bad", result: "exit-code", exit_status: "3", text: expect.stringContaining("failed") },
  ]);
  expect(await cli(["status", ...host.target])).toMatchObject({
    status: 2,
    out: expect.stringMatching(/alpha +bad +failed .*\nalpha +fine +idle +\S+Z +success/),
  });
  expect((await cli(["logs", "alpha", "bad", ...host.target])).out).toMatch(/horizon_aios\.job\.alpha\.bad.*: why/);
});

test("a command route runs as the brain, and a route that fails is recorded", async () => {
  const jobs = {
    one: { command: ["true"], notify: { command: sh("{ id -un; cat; touch /var/lock/out || echo confined; } >told") } },
    two: { command: ["true"], notify: { webhook: "http://127.0.0.1:8098/" } },
  };
  await host.apply(withJobs(jobs));
  await Promise.all([run("one"), run("two")]);
  expect(await host.sh(`cat ${HOME}/told`)).toMatch(/^alpha\n\{.*"outcome":"success".*\nconfined$/);
  expect((await host.records("activity")).at(-1)).toMatchObject({
    event: "notify_failed",
    error: expect.stringContaining("ECONNREFUSED"),
  });
  expect((await host.exec(["horizon_aios", "audit", "--verify"])).status).toBe(0);
});

test("runs never overlap, and carry their limits", async () => {
  const resources = { memory: "256mb", cpus: 0.5, tasks: 64 };
  await host.apply(withJobs({ one: { command: sh("mkdir lock && sleep 2 && rmdir lock"), resources } }));
  expect((await Promise.all([run("one"), run("one"), run("one")])).map(({ status }) => status)).toEqual([0, 0, 0]);
  expect(
    await host.sh("systemctl show -P CPUQuotaPerSecUSec -P MemoryMax -P TasksMax horizon_aios_job-alpha-one | xargs"),
  ).toBe("500ms 268435456 64");
});

test("%, $, quotes and newlines arrive as typed, under a root that needs quoting", async () => {
  const text = `-50% %h $HOME \${X} $$ "a" 'b' \\n\nzwölf; \`id\`\n`;
  const root = `/opt/a b%h$x"\\é`;
  host.write("/usr/local/bin/claude", '#!/bin/sh\ncat >prompt; echo "$@" >flags\n', 0o755);
  const jobs = {
    ask: { prompt: text, maxTurns: 3 },
    say: { command: ["sh", "-c", 'printf %s "$1" >"$2/said"', "sh", text, "od\nd"] },
  };
  await host.apply({ root, ...withJobs(jobs, { grants: { "od\nd": "write" } }) });
  for (const job of ["ask", "say"]) await must(run(job));
  expect(await host.as("alpha", "cat prompt od*/said; echo .")).toBe(`${text}${text}.`);
  expect(await host.as("alpha", "cat flags")).toMatch(/ -p .*--max-turns 3 --max-budget-usd 5/);
  expect((await cli(["shell", "alpha", ...host.target, "--", "printf", "%s", text])).out).toBe(text);
});

test("a daemon restarts; lowering the tier stops it, and ends the brain's own cron and lingering", async () => {
  await host.apply(withJobs({ serve: { command: sh("echo >>starts; exec sleep 600") } }, { automation: "daemon" }));
  await host.sh(`kill ${await mainPid("serve")}`);
  await host.until(`[ $(wc -l <${HOME}/starts) = 2 ]`);
  await host.as("alpha", "echo '* * * * * true' | crontab -; loginctl enable-linger");

  await host.apply({ brains: { alpha: {} } });
  expect(
    await host.sh(
      "pgrep -u alpha sleep || true; find /var/spool/cron /var/lib/systemd/linger /etc/systemd -name '*alpha*'; systemctl list-units -a --no-legend '*job*'",
    ),
  ).toBe("");
  expect(await host.can("alpha", "echo '* * * * * true' | crontab -")).toBe(false);
  expect(await host.can("alpha", "loginctl --no-ask-password enable-linger")).toBe(false);
  await host.as("ops_one", "echo '0 0 * * * true' | crontab -");
});

test("a daemon that keeps failing shows as failed", async () => {
  // Or `status` may meet the next try, and rightly say "running".
  const dropIns = "/run/systemd/system/horizon_aios_job-alpha-broken.service.d";
  await host.sh(`mkdir ${dropIns}; printf '[Service]\\nRestartSec=1h\\n' >${dropIns}/slow.conf`);
  await host.apply(withJobs({ broken: { command: ["false"] } }, { automation: "daemon" }));
  await host.until("systemctl show -P SubState horizon_aios_job-alpha-broken | grep -q auto-restart");
  expect(await host.exec(["horizon_aios", "status"])).toMatchObject({
    status: 2,
    out: expect.stringMatching(/broken +failed/),
  });
});

test("an apply that is killed while it changes units is finished by the next", async () => {
  const [one, two] = ["1", "2"].map((word) =>
    host.stage(
      withJobs(
        {
          serve: { command: sh(`echo ${word} >word; exec sleep 600`) },
          [`only${word}`]: { command: ["true"], schedule: "@daily" },
        },
        { automation: "daemon" },
      ),
    ),
  );
  await host.apply(one);
  const { calls } = await interposed(host, two);
  for (const [turn, step] of stepsOf(calls, 7).entries()) {
    const [script, word] = turn % 2 ? [two, "2"] : [one, "1"];
    await interposed(host, script, step);
    await host.apply(script);
    await host.until(`grep -q ${word} ${HOME}/word`, 10);
    expect(await host.sh("systemctl list-timers --no-legend '*job*' | grep -o 'only.\\.timer'")).toBe(
      `only${word}.timer`,
    );
  }
});

describe("secrets", () => {
  const MARKER = "marker-9c41d7";
  const secrets = { api: `${MARKER} "x" $y\n`, cert: `cert-${MARKER}`, hook: `${HOOK}?${MARKER}` };
  const jobs = {
    uses: {
      command: sh('printf %s "$KEY" | sha256sum >sum; sha256sum <$CERT >>sum; exec sleep 600'),
      secrets: { CERT: { secret: "cert", as: "file" } },
      notify: { webhook: { secret: "hook" } },
    },
    other: { command: ["sleep", "600"] },
  };
  const spec = withJobs(jobs, { automation: "daemon", secrets: { KEY: "api" } });

  test("reach a job and an interactive run, and appear nowhere else", async () => {
    expect(await host.refuses(spec, "apply", { secrets: { ...secrets, api: "" } })).toMatch(
      /secrets\.api: .* has no value/,
    );
    expect(await host.refuses(spec, "apply", { secrets: { ...secrets, api: "x".repeat(200_000) } })).toMatch(
      /too large for a variable/,
    );
    const reports = [await host.run(spec, "plan", { secrets }), await host.apply(spec, { secrets })];
    await host.until(`[ $(cat ${HOME}/sum | wc -l) = 2 ]`);
    const sums = await Promise.all([secrets.api, secrets.cert].map((value) => host.sh("sha256sum", value)));
    expect(await host.sh(`cat ${HOME}/sum`)).toBe(sums.join("\n"));
    expect((await cli(["shell", "alpha", ...host.target, "--", "printenv", "KEY"])).out).toBe(`${secrets.api}\n`);
    await must(run("uses"));
    expect((await hooks())[0].url).toBe(`/hook?${MARKER}`);

    expect(JSON.stringify(reports)).not.toContain(MARKER);
    expect(await host.sh("ps -eww; journalctl -a; systemctl show 'horizon_aios*'")).not.toContain(MARKER);
    host.write("/run/marker", MARKER);
    expect(await host.sh("grep -rlsFf /run/marker /etc /opt /var/log /var/tmp /tmp /root | sort | xargs")).toBe(
      "/etc/horizon_aios/secrets/api /etc/horizon_aios/secrets/cert /etc/horizon_aios/secrets/hook",
    );
    const search =
      "grep -rlsFf /run/marker /etc/horizon_aios /run/credentials/horizon_aios_job-alpha-uses.service /proc/[0-9]*/environ | grep .";
    expect([
      await host.can("alpha", search),
      await host.can("beta", search),
      await host.can("ops_one", search),
    ]).toEqual([true, false, false]);
    expect(await host.can("alpha", "cat /etc/horizon_aios/secrets/api")).toBe(false);
  });

  test("rotation restarts only what uses the secret, and removal deletes it", async () => {
    await host.apply(spec, { secrets });
    const pids = () =>
      Promise.all([mainPid("uses"), mainPid("other"), host.sh("systemctl show -P MainPID aios-monitor")]);
    const before = await pids();
    await host.apply(spec, { secrets: { ...secrets, cert: "new" } });
    expect((await pids()).map((pid, index) => pid === before[index])).toEqual([false, true, true]);
    await host.apply(withJobs({}));
    expect(await host.sh("ls /etc/horizon_aios/secrets")).toBe("");
  });
});

describe("operators", () => {
  const spec = withJobs(
    { work: { command: ["echo", "done"] } },
    { operators: ["ops_one", "group:reviewers"], harness: { command: ["echo", "harness"] } },
    { operators: ["ops_two"] },
  );

  test("may run, read and enter their own brains without root, and each use is audited", async () => {
    await host.apply(spec);
    for (const who of ["ops_one", "ops_two"]) {
      const uses =
        "horizon-aios run alpha work; horizon-aios logs alpha | grep -om1 ': done'; horizon-aios shell alpha -- id -un; horizon-aios harness alpha -- --help";
      expect(await host.as(who, uses)).toBe("work succeeded.\n: done\nalpha\nharness --help");
    }
    expect(await host.as("ops_one", "horizon-aios status")).not.toContain("beta");
    expect(
      await host.as("ops_one", "sleep 3 | timeout 60 script -qec 'horizon-aios shell alpha -- tty' /dev/null"),
    ).toMatch(/\/dev\/pts\/\d/);
    const denied = [
      "shell beta -- id",
      "apply",
      "audit",
      "job-started alpha work",
      "export alpha",
      "status --params /etc/shadow",
      "logs alpha '*'",
    ];
    for (const args of denied) expect(await host.can("ops_one", `horizon-aios ${args}`), args).toBe(false);
    expect(await host.can("ops_one", "sudo -n horizon_aios shell beta -- id")).toBe(false);
    for (const who of ["visitor", "beta"]) expect(await host.can(who, "horizon-aios shell alpha -- id")).toBe(false);

    const records = await host.records("activity");
    expect(records).toContainEqual(
      expect.objectContaining({
        event: "operator_command",
        operator: "ops_two",
        command: "shell",
        brain: "alpha",
        arguments: "id -un",
      }),
    );
    expect(records).toContainEqual(
      expect.objectContaining({ event: "operator_denied", operator: "ops_one", brain: "beta" }),
    );
    expect(records).toContainEqual(expect.objectContaining({ event: "operator_denied", command: "apply" }));

    const session = host.login("ops_one", "horizon-aios shell alpha -- sleep 120");
    await host.until("pgrep -u alpha sleep");
    await host.apply(withJobs({}));
    expect(await host.sh("pgrep -u alpha sleep || true")).toBe("");
    await session;
    expect(await host.can("ops_one", "horizon-aios shell alpha -- id")).toBe(false);
  });

  test("a brain logs in over SSH only with a declared key", async () => {
    const { port, hostKey } = host.connection;
    const publicKey = await must(exec(["cat", `${host.state}/key.pub`]));
    writeFileSync(`${host.state}/known`, `[127.0.0.1]:${port} ${hostKey}`);
    const ssh = [
      "ssh",
      "-F",
      "none",
      "-i",
      `${host.state}/key`,
      "-p",
      `${port}`,
      "-o",
      `UserKnownHostsFile=${host.state}/known`,
      "-o",
      "BatchMode=yes",
    ];
    const logsIn = async (user: string) => (await exec([...ssh, `${user}@127.0.0.1`, "true"])).status === 0;
    // Without this, the workspace's mode alone would keep the brain's own key out.
    await host.sh("echo 'StrictModes no' >/etc/ssh/sshd_config.d/lax.conf; systemctl reload ssh");
    await host.apply(withJobs({}));
    await host.as("beta", `echo '${publicKey}' >.ssh/authorized_keys`);
    expect(await logsIn("beta")).toBe(false);
    expect(await host.sh("journalctl -u ssh | grep -c 'beta .* listed in DenyUsers'")).toBe("1");
    await host.sh("rm /etc/ssh/sshd_config.d/lax.conf");
    await host.apply(withJobs({}, { sshKeys: [publicKey] }));
    expect([await logsIn("alpha"), await logsIn("beta"), await logsIn("root")]).toEqual([true, false, true]);
  });
});
