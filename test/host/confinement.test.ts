import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { uidOf } from "../../lib/features/access/accounts";
import { HARNESSES } from "../support/equipped";
import { LabHost, R } from "../support/lab-host";
import { must } from "../support/shell";

const host = new LabHost();
const COMMIT = "git -c user.name=Test -c user.email=test@example.com commit -q";
const grants = { api: "write", many: "write", "/srv/docs": "read" };

const declaration = (alpha = {}) => ({
  brains: {
    alpha: {
      confinement: "strict",
      automation: "scheduled",
      egress: [],
      secrets: { TOKEN: "token" },
      grants,
      jobs: { script: { command: ["bash", "-e", "script"] } },
      ...alpha,
    },
    beta: { automation: "scheduled", egress: [], grants, jobs: { script: { command: ["bash", "-e", "script"] } } },
  },
});
const values = { secrets: { token: "sesame" } };

const inShell = (brain: string, script: string) =>
  host.exec(["horizon_aios", "shell", brain, "--", "bash", "-ec", script]);
async function inJob(brain: string, script: string) {
  await host.sh(`cat >${R}/brains/${brain}/script; chmod a+r ${R}/brains/${brain}/script`, `exec >output\n${script}`);
  const result = await host.exec(["horizon_aios", "run", brain, "script"]);
  return { ...result, out: await host.sh(`cat ${R}/brains/${brain}/output`) };
}
const working = async (run, brain: string, scripts: string[]) => {
  const lines = scripts.map((script, index) => `if (${script}) &>/dev/null; then echo ${index}; fi`);
  return (await must(run(brain, lines.join("\n")))).split("\n").flatMap((index) => scripts[index] ?? []);
};
const findings = async (spec = declaration()) =>
  (await host.run(spec, "verify", values)).proof.findings.map(({ who, access, path }) => `${who} ${access} ${path}`);

const STRANGERS = [
  "/home/ops_one/notes",
  "/srv/other/notes",
  "/var/lib/other/notes",
  "/opt/other/notes",
  "/etc/other/notes",
];

beforeAll(async () => {
  await host.boot([`--bind-ro=${HARNESSES}/node_modules/npm:/usr/local/lib/npm`]);
  await host.addHumans("ops_one");
  await host.sh(`umask 022; chmod 755 /home/ops_one; ln -s ../lib/npm/bin/npm-cli.js /usr/local/bin/npm
    for file in ${STRANGERS.join(" ")} /srv/docs/page; do mkdir -p \${file%/*}; echo text >$file; done`);
  await host.apply(declaration(), values);
  // One has no hooks folder, which a brain could make.
  await host.sh(
    `cd ${R}/projects; git init -q api; git init -q --template= many/one; for one in api many/one; do (cd $one; ${COMMIT} --allow-empty -m first); done`,
  );
  await host.apply(declaration(), values);
});
afterAll(() => host.stop());

describe.each([
  ["a job", inJob],
  ["a shell", inShell],
])("in %s", (_, run) => {
  test("a strict brain sees nobody else's files and makes no namespace, where an ordinary one does", async () => {
    const scripts = [
      ...STRANGERS.map((file) => `cat ${file}`),
      "ls /var/log",
      "cat /proc/self/root/home/ops_one/notes",
      "unshare --user true",
    ];
    expect(await working(run, "alpha", [...scripts, "ls /run/horizon_aios_host/proc"])).toEqual([]);
    expect(await working(run, "beta", scripts)).toEqual(scripts);
  });

  test("it can neither change nor replace a repository's hooks and configuration", async () => {
    const scripts = ["api", "many/one"].flatMap((one) => [
      `mkdir -p ${one}/.git/hooks && touch ${one}/.git/hooks/pre-commit`,
      `: >>${one}/.git/config`,
      `git -C ${one} config user.name Changed`,
      ...[".git/hooks", ".git/config", ".git"].map(
        (name) => `mv ${one}/${name}{,.moved} && mv ${one}/${name}{.moved,}`,
      ),
    ]);
    scripts.push("mv many/one many/moved && mv many/moved many/one");
    expect(await working(run, "alpha", scripts)).toEqual([]);
    expect(
      await working(
        run,
        "beta",
        scripts.filter((one) => !one.includes("pre-commit")),
      ),
    ).toHaveLength(scripts.length - 2);
  });

  test("git, npm and Python work, with its workspace, its kit, its grants and its secrets", async () => {
    const script = `cat docs/page; echo "$TOKEN $(whoami)"; test -s $HORIZON_KIT/instructions.md; ls $HORIZON_BIN >/dev/null
      (cd api; git checkout -qb work-$$; date +%N >file; git add .; ${COMMIT} -m change; git gc -q); git clone -q api clone-$$
      mkdir -p package app; (cd package; npm init -y; npm pack; cd ../app; npm init -y; npm install --offline ../package/*.tgz) >/dev/null 2>&1
      ls app/node_modules; python3 -c 'import multiprocessing, ssl, sqlite3, tempfile; tempfile.mkdtemp(); print(multiprocessing.Pool(2).map(abs, [-7]))'
      node -e 'os.networkInterfaces(); dns.lookup("localhost", 4, (_, address) => console.log(address))'`;
    expect(await must(run("alpha", script))).toBe("text\nsesame alpha\npackage\n[7]\n127.0.0.1");
  });
});

test("root's hooks still record a strict job, which systemd rates under 2.5", async () => {
  expect(
    (await host.records("activity")).filter(({ event, brain }) => event === "job_finished" && brain === "alpha"),
  ).not.toEqual([]);
  const rating = await host.sh("systemd-analyze security horizon_aios_job-alpha-script.service | tail -1");
  expect(Number(/: (\d\.\d)/.exec(rating)[1])).toBeLessThan(2.5);
});

test("verify probes from inside, and so notices a drop-in that undoes the confinement, and a changed unit", async () => {
  const folder = "/run/systemd/system/horizon_aios_proof-.service.d";
  await host.sh(`mkdir -p ${folder}; printf '[Service]\\nRestrictNamespaces=no\\nBindReadOnlyPaths=/srv/other\\nReadOnlyPaths=\\n' >${folder}/zz.conf
    sed -i /TemporaryFileSystem/d /etc/systemd/system/horizon_aios_job-alpha-script.service; systemctl daemon-reload`);
  expect(await findings()).toEqual(
    expect.arrayContaining([
      "alpha read /srv/other",
      "alpha unshare a user namespace",
      `alpha write ${R}/projects/api/.git/config`,
      "alpha confinement /etc/systemd/system/horizon_aios_job-alpha-script.service",
    ]),
  );
  await host.sh(`rm -r ${folder}`);
  await host.apply(declaration(), values);
});

test("brains that are probed side by side each get their own result, even if one's unit fails", async () => {
  const both = declaration();
  Object.assign(both.brains.beta, { confinement: "strict" });
  await host.apply(both, values);
  const dropIn = (brain: string, settings: string) =>
    host.sh(`cd /run/systemd/system; mkdir horizon_aios_proof-${brain}-.service.d
      printf '[Service]\\n${settings}\\n' >horizon_aios_proof-${brain}-.service.d/zz.conf; systemctl daemon-reload`);
  await dropIn("alpha", "RestrictNamespaces=no\\nExecStartPre=sleep 1");
  await dropIn("beta", "ExecStartPre=false");
  const { proof } = await host.run(both, "verify", values);
  await host.sh("rm -r /run/systemd/system/horizon_aios_proof-*; systemctl daemon-reload");
  await host.apply(declaration(), values);
  expect(proof.findings.map(({ who, access }) => `${who} ${access}`)).toEqual(["alpha unshare"]);
  expect([...new Set(proof.untried.map(({ who, why }) => `${who}: ${why}`))]).toEqual([
    expect.stringMatching(/^beta: the prober failed/),
  ]);
});

test("a brain with limited egress reaches its own listeners, and nobody else's", async () => {
  const connect = `const reach = (port, host) => new Promise((done) => net.connect(port, host).on("data", (data) => done(String(data))).on("error", ({ code }) => done(code)));`;
  const serve = (port: number, name: string) =>
    `node -e 'net.createServer((one) => (console.log("connected"), one.end("${name}"))).listen(${port}, "::")'`;
  await host.sh(
    `systemd-run -q --unit=of-root ${serve(7001, "root")}; systemd-run -q --unit=of-beta --uid=beta ${serve(7002, "beta")}`,
  );
  await host.until("ss -ltn | grep -c ':700[12]' | grep -q 2");
  const program = `${connect} const server = net.createServer((one) => one.end("own")).listen(0, async () => {
    for (const host of ["127.0.0.1", "::1"]) for (const port of [server.address().port, 7001, 7002, 7003]) console.log(await reach(port, host));
    server.close() })`;
  const each = ["own", ...Array(3).fill("ECONNREFUSED")];
  for (const run of [inJob, (brain, script) => host.login(brain, script)])
    expect((await must(run("alpha", `node -e '${program}'`))).split("\n")).toEqual([...each, ...each]);
  expect(await host.as("beta", `node -e '${connect} reach(7002, "localhost").then(console.log)'`)).toBe("beta");
  expect(await host.sh("journalctl -o cat -u of-root -u of-beta | grep -cx connected")).toBe("1");
  expect(await host.sh("horizon_aios audit --denied --brain alpha")).toContain('"127.0.0.1:7001"');
});

describe("limits", () => {
  const limits = { memory: "1g", cpus: 1.5, tasks: 300 };
  const slice = `/user-${uidOf("alpha")}.slice/`;
  const CGROUP = "cat /proc/self/cgroup";

  test("a job, a shell, su, runuser and sudo share one slice, even from inside another login", async () => {
    const before = await host.sh("cat /etc/pam.d/*");
    const { notices } = await host.apply(declaration({ limits }), values);
    // The lab's hosts enforce none; test/vm tries the limits themselves.
    expect(notices.join()).toContain("limits.memory may not hold");
    for (const run of [inJob, inShell]) expect(await must(run("alpha", "cat /proc/self/cgroup"))).toContain(slice);
    for (const become of ["su - alpha -c", "su alpha -c", "runuser alpha -c", "sudo -u alpha sh -c"]) {
      const inLogin = `systemd-run -qP -p PAMName=login -p User=root ${become} '${CGROUP}'`;
      expect(await host.sh(inLogin), become).toContain(slice);
    }
    expect(await host.sh(`su beta -c '${CGROUP}'`)).not.toContain(slice);

    // An empty slice is unloaded, and then gets our limit back.
    await host.sh(
      `systemd-run -q --slice=${slice.slice(1, -1)} sleep 600; systemctl set-property --runtime ${slice.slice(1, -1)} TasksMax=999`,
    );
    expect(await findings(declaration({ limits }))).toEqual([`alpha task limit ${slice.slice(1, -1)}`]);
    await host.apply(declaration(), values);
    expect(await host.sh("cat /etc/pam.d/*")).toBe(before);
  });

  test("a disk limit is refused where there are no quotas", async () => {
    expect(await host.refuses(declaration({ limits: { disk: "1G" } }), "apply", values)).toMatch(
      /^Brain "alpha", limits.disk: the file system at "\/" enforces no user quotas. mount it with the option usrquota/,
    );
  });
});
