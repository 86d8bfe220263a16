import { writeFileSync } from "node:fs";
import { afterEach, expect, test } from "vitest";
import { readProof } from "../../lib/loaders/documents/proof-file";
import { reportPage } from "../../lib/review/report";
import { modelOf } from "../support/declare";
import { UNMONITORED } from "../support/interrupt";
import { R, STATE } from "../support/lab-host";
import { useHost } from "../support/use-host";

const host = useHost();
const API = `${R}/projects/api`;
const holding = (access: string, more = {}) => ({
  ...UNMONITORED,
  brains: { alpha: { grants: { api: access } } },
  ...more,
});
afterEach(() => host.reset());

test("a proof says when, where and of what, and a report takes it for that declaration alone", async () => {
  await host.apply(holding("write"));
  const started = Date.now();
  const report = await host.run(holding("write"), "verify");
  expect(report.proof).toMatchObject({ verdict: "isolated", host: await host.sh("uname -n"), untried: [] });
  expect(Date.parse(report.proof.time)).toBeGreaterThanOrEqual(started);

  writeFileSync(`${host.state}/proof.json`, JSON.stringify(report));
  const page = (spec) => reportPage(modelOf(spec), "file", readProof(`${host.state}/proof.json`));
  expect(page(holding("write"))).toContain("<b>Isolated</b>");
  expect(page(holding("read"))).toContain("<b>Not proven</b>");
  expect(page(holding("read"))).not.toContain("passed");
});

const fleetOf = (count: number) => ({
  ...UNMONITORED,
  brains: Object.fromEntries(Array.from({ length: count }, (_, n) => [`b${n}`, { grants: { [`p${n}`]: "write" } }])),
});

test("a brain's probes do not grow with its peers, and a leak to any one peer is still found", async () => {
  const probesPerBrain = async (count: number) =>
    (await host.apply(fleetOf(count))).proof.accounts
      .filter(({ kind }) => kind === "brain")
      .reduce((sum, { allowed, denied }) => sum + (allowed + denied) / count, 0);
  const few = await probesPerBrain(4);
  expect(await probesPerBrain(40)).toBeLessThanOrEqual(few);

  const peersOf = (owner: string) => Object.keys(fleetOf(40).brains).filter((name) => name !== owner);
  const [workspace, project] = [`${R}/brains/b3`, `${R}/projects/p3`];
  const leaks = [
    [`setfacl -m u:b17:rx ${workspace}`, workspace, ["b17"]],
    [`setfacl -m g:b29:rwx ${project}`, project, ["b29"]],
    [`chown b11 ${workspace}`, workspace, ["b11"]],
    [`chgrp b23 ${workspace}`, workspace, ["b23"]],
    ["usermod -aG b3 b31", workspace, ["b31"]],
    ["setfacl -m u:b8:r /etc/horizon_aios/env/b3.sh", "/etc/horizon_aios/env/b3.sh", ["b8"]],
    [`setfacl -m g:brains:rx ${workspace}`, workspace, peersOf("b3")],
    // Those whom the parent now keeps out must not stand for the one that it lets through.
    [`chmod o+rx ${project}; setfacl -b -m u:b3:x,u:b37:x ${R}/projects`, project, ["b37"]],
  ] as const;
  const script = host.stage(fleetOf(40));
  for (const [tamper, path, who] of leaks) {
    await host.sh(tamper);
    const { findings } = (await host.run(script, "verify")).proof;
    const found = findings.filter((one) => one.path === path && one.seen === "allowed").map((one) => one.who);
    expect(new Set(found), tamper).toEqual(new Set(who));
    await host.apply(script);
  }
});

test("a leak is found behind any number of harmless differences", async () => {
  await host.apply(holding("read"));
  await host.sh(`cd ${API}; touch f{1..1500}; setfacl -b f*; chmod 600 f*; setfacl -m u:alpha:rw $(ls -U | tail -1)`);
  expect(await host.run(holding("read"), "verify")).toMatchObject({
    status: 2,
    proof: { verdict: "violated", findings: [{ who: "alpha", access: "write" }] },
  });
});

test("a prober that cannot run proves nothing", async () => {
  await host.apply(holding("read"));
  host.beforePerl('case $2 in "# Tries accesses"*) echo broken >&2; exit 3; esac');
  const { status, out } = await host.exec([host.stage(holding("read")), "verify"]);
  expect(status).toBe(2);
  expect(out).toMatch(/alpha +read \/opt\/aios +the prober failed \(broken\)[^]*\nNot proven: /);
});

test("a proof wakes no watcher", async () => {
  const spec = { ...UNMONITORED, brains: { alpha: { grants: { api: "write", "/srv/notes.txt": "write" } } } };
  await host.sh("install -m 600 /dev/null /srv/notes.txt");
  await host.apply(spec);
  // Every event but those of listing a folder. The last one, of `end`, shows that the watch works.
  const watch = `
    my $watcher = syscall ${process.arch === "x64" ? 294 : 26}, 0;
    syscall ${process.arch === "x64" ? 254 : 27}, $watcher, $_, 0xfff for my @paths = qw(${API} /srv ${R}/brains/alpha);
    system "$ARGV[0] verify >&2; mkdir ${API}/end";
    open my $events, "<&=", $watcher; sysread $events, $_, 1e6;
    my @all = unpack "(x4 L x4 L/Z)*";
    while (my ($mask, $name) = splice @all, 0, 2) { printf "%x %s\\n", $mask, $name if $mask & ~0x40000031 }`;
  const { out, err } = await host.exec(["perl", "-e", watch, host.stage(spec)]);
  expect(err).toMatch(/Isolated/);
  expect(out.trim()).toBe("40000100 end");
});

test("a brain's mount that root cannot look into is not proven, and holds up no other revocation", async () => {
  const granting = (grants) => ({ ...UNMONITORED, projects: { api: {} }, brains: { alpha: { grants } } });
  await host.apply(granting({ api: "write", web: "write" }));
  await host.as("alpha", "mkdir api/mounted");
  await host.sh(`mknod /root/fuse c 10 229; exec 3<>/root/fuse; rm /root/fuse
    LIBMOUNT_FORCE_MOUNT2=always mount -i -t fuse -o fd=3,rootmode=40000,user_id=$(id -u alpha),group_id=0 its ${API}/mounted`);
  try {
    expect(await host.run(granting({ api: "read" }), "apply")).toMatchObject({
      status: 2,
      proof: { verdict: "not-proven", untried: [{ what: `${API}/mounted` }] },
    });
    expect(await host.can("alpha", `ls ${R}/projects/web`)).toBe(false);
  } finally {
    await host.sh(`umount ${API}/mounted`);
  }
  await host.apply(granting({ api: "read" }));
  expect(await host.can("alpha", "touch api/mounted/file")).toBe(false);
});

test("a grant on a disk that is not mounted is not revoked until it is", async () => {
  const granting = (grants) => ({ ...UNMONITORED, brains: { alpha: { grants } } });
  await host.sh("mkdir -m 700 /srv/disk /srv/data; echo '/srv/disk /srv/data none bind' >/etc/fstab; mount /srv/data");
  await host.apply(granting({ "/srv/data": "write" }));
  await host.sh("umount /srv/data");
  expect((await host.run(granting({}), "apply")).proof).toMatchObject({ untried: [{ what: "/srv/data" }] });
  await host.sh("mount /srv/data");
  expect(await host.can("alpha", "ls /srv/data")).toBe(true);
  await host.apply(granting({}));
  expect(await host.can("alpha", "ls /srv/data")).toBe(false);
  await host.sh("umount /srv/data; rm /etc/fstab");
});

test("names are bytes", async () => {
  await host.apply(holding("write"));
  const names = '"\\xe0" x 104, "\\xff" x 255, ".horizon_aios_staged-a\\xff", "\\n"';
  await host.as("alpha", `for folder in api . .claude; do (cd $folder; perl -e 'mkdir for ${names}'); done`);
  expect(await host.run(holding("write"), "verify")).toMatchObject({ status: 0 });
  await host.apply(holding("read"));
  expect(await host.sh(`find ${API}/ -user alpha | wc -l`)).toBe("0");
  await host.apply(UNMONITORED);
});

test.each([
  ["both ledgers are gone", `rm ${STATE}/ledger.json*`, "true"],
  ["the data disk is not mounted", `mount -t tmpfs -o mode=755 tmpfs ${R}`, `umount ${R}`],
])("when %s, every command names what it found", async (_, lose, undo) => {
  const jobs = { serve: { command: ["sleep", "600"] } };
  const spec = { ...UNMONITORED, brains: { alpha: { automation: "daemon", jobs, secrets: { KEY: "key" } } } };
  const options = { secrets: { key: "hush" } };
  await host.apply(spec, options);
  await host.sh(lose);
  try {
    for (const command of ["destroy", "apply", "verify"])
      expect(await host.refuses(spec, command, options)).toMatch(
        /holds no ledger, but this host has the accounts alpha; the units horizon_aios_job-alpha-serve.service; the secrets key/,
      );
  } finally {
    await host.sh(undo);
  }
  await host.apply({ ...spec, adopt: true }, options);
  expect(await host.run(spec, "destroy")).toMatchObject({ status: 0 });
  expect(await host.sh("getent passwd alpha || true; find /etc -path '*/horizon_aios/secrets/*'")).toBe("");
});

test("a failure that we did not foresee shows no stack trace and no descriptor's path", async () => {
  await host.apply(holding("read"));
  await host.sh("mv /etc/shadow /etc/shadow.away");
  const { status, err } = await host.exec([host.stage(holding("read")), "plan"]);
  await host.sh("mv /etc/shadow.away /etc/shadow");
  expect({ status, err }).toEqual({ status: 1, err: expect.stringMatching(/^Error: .*\/etc\/shadow.* Fix: .*\n$/) });
});
