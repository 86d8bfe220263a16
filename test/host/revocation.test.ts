import { readFileSync } from "node:fs";
import fc from "fast-check";
import { afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { UNMONITORED } from "../support/interrupt";
import { R } from "../support/lab-host";
import { SEED } from "../support/sampled";
import { must } from "../support/shell";
import { useHost } from "../support/use-host";

const host = useHost();
const API = `${R}/projects/api`;
const holding = (alpha, beta = "write") => ({
  ...UNMONITORED,
  projects: { api: {} },
  brains: { alpha: { grants: alpha ? { api: alpha } : {} }, beta: { grants: { api: beta } } },
});
const NOTHING = { own: [], w: [] };

async function accessLeft(brain: string, folder = API) {
  return JSON.parse(await host.sh(`node /access-left.cjs $(id -u ${brain}) $(id -G ${brain} | tr ' ' ,) ${folder}`));
}

let units = 0;

/** Starts a program as a brain, and returns its pid. */
async function start(brain: string, argv: string[]) {
  const unit = `work-${units++}`;
  const escaped = argv.map((one) => one.replaceAll("$", () => "$$"));
  await must(host.exec(["systemd-run", "--quiet", "--collect", `--unit=${unit}`, `--uid=${brain}`, ...escaped]));
  return host.sh(`systemctl show --value --property=MainPID ${unit}`);
}
const isAlive = async (pid: string) =>
  (await host.exec(["grep", "-q", "^State:.[RSD]", `/proc/${pid}/status`])).status === 0;
const perl = (code: string) => ["perl", "-e", `chdir "${API}" or die; ${code}`];

beforeAll(() => {
  for (const name of ["churn.cjs", "access-left.cjs"])
    host.write(`/${name}`, readFileSync(`${__dirname}/../support/${name}`));
});
// In memory, so that a large tree goes at once.
beforeEach(() => host.sh("mount -t tmpfs -o mode=755 tmpfs /opt"));
afterEach(async () => {
  await host.sh("umount --lazy /opt");
  await host.reset();
});

test("folders that a brain makes during the change from write to read are not left writable", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", "cd api; mkdir -p d{1..20}/e{1..50}");
  const pid = await start(
    "alpha",
    perl('for (;; $n++) { mkdir "d" . (1 + $n % 20) . "/new$n"; select undef, undef, undef, 0.002 }'),
  );
  await host.until(`test -d ${API}/d1/new20`);
  expect((await accessLeft("alpha")).w.length).toBeGreaterThan(1000);
  expect((await host.apply(holding("read"))).proof.verdict).toBe("isolated");
  const left = await accessLeft("alpha");
  expect(left).toMatchObject(NOTHING);
  expect(left.r).toHaveLength(left.inodes);
  expect(await isAlive(pid)).toBe(true);
});

test("a tree deeper than any path is tried, and revoked", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", `cd api; perl -e 'for (1 .. 1500) { mkdir $_ for qw(aa deep zz); chdir "deep" or die }'`);
  await host.apply(holding("read"));
  expect(await accessLeft("alpha")).toMatchObject({ ...NOTHING, inodes: 4501 });

  await host.sh(`cd ${API}; perl -e 'chdir "deep" for 1 .. 1500; exec qw(setfacl -m u:alpha:rwx .)'`);
  expect((await host.run(holding("read"), "verify")).proof).toMatchObject({
    verdict: "violated",
    findings: [{ who: "alpha", access: "write" }],
  });
});

test("a deep tree of long names costs no path for each level", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", `cd api; perl -e '$name = "x" x 250; mkdir $name and chdir $name or die for 1 .. 6000'`);
  host.beforePerl("ulimit -d 60000");
  await host.apply(holding("read"));
  expect(await host.sh(`find ${API} -mindepth 1 -user root -printf . | wc -c`)).toBe("6000");
});

test("a folder that cannot be listed does not pass for an empty one", async () => {
  await host.apply(holding("write"));
  // A seccomp filter, with which getdents64 fails with EIO.
  const filter = `$rules = pack "(SCCL)*", 0x20, 0, 0, 0, 0x15, 0, 1, 217, 6, 0, 0, 0x50005, 6, 0, 0, 0x7fff0000;
    $program = pack "S x6 P", 4, $rules; syscall 157, 22, 2, $program and die $!; exec $^X, @ARGV`;
  host.beforePerl(`exec /usr/bin/perl -e '${filter}' -- "$@"`);
  for (const command of ["verify", "apply"]) {
    expect(await host.run(holding("read"), command)).toMatchObject({
      status: 1,
      faults: [{ problem: expect.stringContaining("Input/output error") }],
    });
  }
});

test("a file that cannot be changed is named on one line, whatever its name holds", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", "touch api/$'a\\nIsolated\\e[2J'");
  await host.sh(`chattr +i ${API}/a*`);
  const { status, faults } = await host.run(holding("read"), "apply");
  expect(status).toBe(1);
  expect(faults[0].problem).toContain(`${API}/a Isolated\uFFFD[2J`);
});

const DIG = 'for (;;) { mkdir "d"; chdir "d"; select undef, undef, undef, 0.005 }';

test("a brain that digs ahead of the sweep is paused, and goes on afterwards", async () => {
  await host.apply(holding("write"));
  const pid = await start("alpha", perl(DIG));
  await host.until(`test -d ${API}/d/d/d`);
  expect((await host.apply(holding(undefined))).notices).toEqual([]);
  expect(await host.sh(`cd /proc/${pid}/cwd; getfacl -c .; stat -c %U .`)).not.toMatch(/alpha/);
  expect(await isAlive(pid)).toBe(true);
  expect(await host.sh("find /sys/fs/cgroup -name '*paused'")).toBe("");
});

test("where it cannot be paused, it is ended", async () => {
  await host.apply(holding("write"));
  const script = host.stage(holding("read"));
  const pid = await start("alpha", perl(DIG));
  await host.until(`test -d ${API}/d/d/d`);
  // The sweep may catch up with the brain. So before each message to the helper, the brain digs one level further.
  const headStart = `const fs = require("fs"), write = fs.writeSync;
    const place = () => fs.statSync("/proc/${pid}/cwd", { throwIfNoEntry: false })?.ino;
    fs.writeSync = (...args) => {
      for (const from = place(), end = Date.now() + 500; from && place() === from && Date.now() < end; );
      return write(...args);
    };`;
  host.write("/root/head-start.cjs", headStart);
  const readOnly = `mount -o remount,bind,ro $(findmnt -nt cgroup2 -o TARGET)
    NODE_OPTIONS=--require=/root/head-start.cjs ${script} apply 2>&1`;
  expect(await host.sh(`unshare --mount sh -ec '${readOnly}'`)).toMatch(
    /Isolated[^]*"alpha": its processes were ended/,
  );
  expect(await isAlive(pid)).toBe(false);
  expect(await host.sh(`find ${API} -user alpha | wc -l`)).toBe("0");
});

test("a run that is killed leaves nobody paused", async () => {
  await host.apply(holding("write"));
  const pid = await start("alpha", perl(DIG));
  await host.until(`test -d ${API}/d/d/d`);
  const killer = `const fs = require("fs"), write = fs.writeSync;
    fs.writeSync = (...args) => /paused/.test(fs.readFileSync("/proc/${pid}/cgroup")) ? process.kill(process.pid, 9) : write(...args);`;
  host.write("/root/killer.cjs", killer);
  const killed = await host.exec([
    "env",
    "NODE_OPTIONS=--require=/root/killer.cjs",
    host.stage(holding("read")),
    "apply",
  ]);
  expect(killed.out + killed.err).toBe("");
  expect(killed.status).not.toBe(0);
  await host.until(`! grep -q paused /proc/${pid}/cgroup`);
  await host.apply(holding("read"));
  expect(await host.sh(`find ${API} -user alpha | wc -l`)).toBe("0");
});

test("what a brain opened to all, or keeps in a pipe or on another file system, is closed too", async () => {
  await host.apply(holding("write"));
  await host.sh(`mkdir ${API}/disk; mount -t tmpfs -o mode=755,uid=$(id -u alpha) tmpfs ${API}/disk`);
  try {
    await host.as(
      "alpha",
      `cd api; mkfifo pipe; mkdir open disk/sub; touch masked linked disk/sub/file; setfacl -b linked
      chmod 707 open masked; chmod 666 linked; ln linked twin`,
    );
    await host.as("beta", "cd api; touch peers lone; setfacl -b peers; chmod 606 peers lone; ln peers peers-twin");
    await host.apply(holding("read"));
    expect(await accessLeft("alpha")).toMatchObject(NOTHING);
    await host.as("beta", "echo more >>api/peers");
  } finally {
    await host.sh(`umount ${API}/disk`);
  }
});

test("a program that its brain makes setgid during the sweep does not become root's", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", "cp /bin/id api/program");
  const script = host.stage(holding("read"));
  // Between the helper's reading of the file and its change, which is when Node answers.
  host.write(
    "/root/race.cjs",
    `const fs = require("fs"), write = fs.writeSync, file = "${API}/program";
    let isChanging = false;
    fs.writeSync = (fd, data, ...rest) => {
      isChanging ||= String(data).includes("gnupg");
      if (isChanging && String(data).includes("goes on") && fs.statSync(file).uid !== 0) fs.chmodSync(file, 0o2745);
      return write(fd, data, ...rest);
    };`,
  );
  await must(host.exec(["env", "NODE_OPTIONS=--require=/root/race.cjs", script, "apply"]));
  expect(await host.sh(`stat -c '%U %A' ${API}/program`)).toMatch(/^root [-rwx]{10}$/);
});

test("a second entry for one account does not hide the first", async () => {
  await host.apply(holding("write", "read"));
  const entries = "1, 6, -1, 2, 6, $beta, 2, 5, $beta, 4, 0, -1, 16, 7, -1, 32, 0, -1";
  const setxattr = `$beta = getpwnam "beta"; ($file, $name, $acl) = ("api/file", "system.posix_acl_access", pack "V (vvV)*", 2, ${entries});
    exit syscall 188, $file, $name, $acl, length $acl, 0`;
  await host.as("alpha", `touch api/file; perl -e '${setxattr}'`);
  expect(await host.can("beta", "echo >>api/file")).toBe(true);
  expect((await host.run(holding("write", "read"), "verify")).proof.findings).toMatchObject([
    { who: "beta", access: "write" },
  ]);
  await host.apply(holding("write", "read"));
  expect(await host.can("beta", "echo >>api/file")).toBe(false);
});

test("hard links to a brain's store become copies, with their content, times and holes", async () => {
  await host.apply(holding("write"));
  const make = `for n in $(seq 60); do head -c $((n * n * 99)) /dev/urandom >f$n; done; : >empty; echo end | dd of=sparse bs=1M seek=900 status=none`;
  await host.as(
    "alpha",
    `cd api; mkdir store; (cd store; ${make}; chmod 755 f7; touch -d '2020-02-02 02:02:02.123456789' *); cp -al store modules`,
  );
  const listing = (folder: string) => host.sh(`cd ${API}/${folder}; stat -c '%n %s %y' *; cksum f*; test -x f7`);
  const before = await listing("store");
  await host.apply(holding("read"));
  expect([await listing("store"), await listing("modules")]).toEqual([before, before]);
  expect(await host.sh(`find ${API} -user alpha -o -type f -links +1 -o -name '*staged*'`)).toBe("");
  expect(Number(await host.sh(`du -sm ${API} | cut -f1`))).toBeLessThan(50);
  expect(await accessLeft("alpha")).toMatchObject(NOTHING);
});

test("a process that keeps a revoked file open is ended, and no other", async () => {
  await host.apply(holding("write"));
  await host.as("alpha", "touch api/log");
  const holder = (mode: string, file = "log") =>
    perl(`$SIG{TERM} = "IGNORE"; open my $file, "${mode}", "${file}" or die; $0 = "holding"; sleep 600`);
  const pids = [
    await start("alpha", holder(">>")),
    await start("alpha", holder("<")),
    await start("alpha", holder(">>", `${R}/brains/alpha/notes`)),
    await start("beta", holder(">>")),
  ];
  await host.until("test $(pgrep -cx holding) = 4");
  expect((await host.apply(holding("read"))).notices).toEqual([
    expect.stringContaining(`ended its process ${pids[0]}`),
  ]);
  expect(await Promise.all(pids.map(isAlive))).toEqual([false, true, true, true]);
  await host.apply(holding(undefined));
  expect(await Promise.all(pids.map(isAlive))).toEqual([false, false, true, true]);
});

const REVOCATIONS = process.env.FULL ? 200 : 10;

test(
  `${REVOCATIONS} revocations among busy brains leave no access (seed ${SEED})`,
  { timeout: 3_600_000 },
  async () => {
    const [brains, projects, levels] = [
      ["alpha", "beta", "gamma"],
      ["api", "web"],
      [undefined, "read", "write"],
    ];
    const cells = brains.flatMap((brain) => projects.map((project) => ({ brain, project, level: 2 })));
    const spec = () => ({
      ...UNMONITORED,
      projects: { api: {}, web: {} },
      brains: Object.fromEntries(
        brains.map((name) => {
          const held = cells.filter(({ brain, level }) => brain === name && level > 0);
          return [name, { grants: Object.fromEntries(held.map(({ project, level }) => [project, levels[level]])) }];
        }),
      ),
    });
    // Keeps the trees small enough to check after every change.
    await host.sh(`mkdir -p ${R}/projects; mount -t tmpfs -o mode=755,nr_inodes=1000 tmpfs ${R}/projects`);
    await host.apply(spec());
    const folders = projects.map((project) => `${R}/projects/${project}`);
    const pids = await Promise.all(
      brains.map((brain, index) => start(brain, ["nice", "node", "/churn.cjs", `${SEED + index}`, ...folders])),
    );
    const rounds = fc.sample(fc.array(fc.constantFrom(0, 1, 2, 2), { minLength: 6, maxLength: 6 }), {
      seed: SEED,
      numRuns: 2000,
    });

    let [revocations, inodes] = [0, 0];
    for (const round of rounds) {
      const revoked = cells.filter((cell, index) => round[index] < cell.level);
      cells.forEach((cell, index) => (cell.level = round[index]));
      const { status, faults, proof } = await host.run(spec(), "apply");
      expect({ status, faults, findings: proof?.findings }).toEqual({ status: 0, faults: [], findings: [] });
      for (const { brain, project, level } of revoked) {
        const left = await accessLeft(brain, `${R}/projects/${project}`);
        expect(left, `revocation ${++revocations}, of ${brain}`).toMatchObject(
          level > 0 ? NOTHING : { ...NOTHING, r: [] },
        );
        inodes += left.inodes;
      }
      if (revocations >= REVOCATIONS) break;
    }
    console.log(`${revocations} revocations, checked on ${inodes} inodes`);
    expect(inodes).toBeGreaterThan(10 * REVOCATIONS);
    expect(await Promise.all(pids.map(isAlive))).toEqual([true, true, true]);
  },
);
