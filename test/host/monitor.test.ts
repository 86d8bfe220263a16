import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { R, SYS } from "../support/lab-host";
import { cli } from "../support/shell";
import { useHost } from "../support/use-host";

const host = useHost();
const UNIT = "horizon_aios_monitor";
const DOCS = `${SYS}/documentation`;
const LOGS = `${SYS}/logs/horizon_aios_monitor`;
const spec = { humans: ["ops_one"], brains: { alpha: {} } };
const signal = (name: string) => host.sh(`systemctl kill --signal=${name} ${UNIT}`);
const verify = () => host.exec(["horizon_aios", "audit", "--verify"]);
const brief = (records) =>
  records.map(({ event, src, dest }) => [event, src, dest].filter(Boolean).join(" ").replaceAll(`${DOCS}/`, ""));

/** The records that `work` leads to. */
async function logged(work: () => Promise<unknown>) {
  const { length } = await host.records("monitor");
  await work();
  return (await host.records("monitor")).slice(length);
}

beforeAll(() => host.addHumans("ops_one"));
beforeEach(async () => {
  await host.reset();
  await host.apply(spec);
});

test("it is on by default, and writes upstream's records to upstream's path", async () => {
  expect(await host.sh(`systemctl is-active aios-monitor; ls ${LOGS}`)).toMatch(/^active\nmonitor_\d{8}\.log$/);
  const children = `ps -o stat,comm --no-headers --ppid "$(systemctl show --value -p MainPID ${UNIT})" || :`;
  expect(await host.sh(children), "the monitor has no zombie").not.toMatch(/^Z/m);
  const steps = [
    "echo a >one",
    "echo b >>one",
    "mv one two",
    "chmod 600 two",
    "mkdir -p a/b; touch a/b/c",
    "setfacl -m u:ops_one:r a",
    "mv a z",
    "rm -r z two",
  ];
  const seen = [];
  for (const step of steps) seen.push([...new Set(brief(await logged(() => host.sh(`cd ${DOCS}; ${step}`))))].sort());
  expect(seen[0]).toContain("created one");
  expect(seen[4]).toEqual(expect.arrayContaining(["created a", "created a/b", "created a/b/c"]));
  expect(seen.toSpliced(4, 1).slice(1)).toEqual([
    ["modified one"],
    ["moved one two"],
    ["modified two"],
    ["modified a"],
    ["moved a z", "moved a/b z/b", "moved a/b/c z/b/c"],
    ["deleted two", "deleted z", "deleted z/b", "deleted z/b/c"],
  ]);

  await host.sh(`systemctl stop ${UNIT}`);
  const records = await host.records("monitor");
  expect(records[0]).toMatchObject({
    event: "monitor_start",
    brain_dirs: false,
    config: null,
    watching: expect.arrayContaining([{ path: SYS, recursive: true }]),
  });
  expect(records.at(-1).event).toBe("monitor_stop");
  for (const record of records)
    expect(record).toMatchObject({ source: "Horizon.AIOS", horizon_root: R, ts: expect.stringMatching(/Z$/) });
});

test("any file name gives a valid line, a short-lived file is seen, and no link is followed", async () => {
  const records = await logged(async () => {
    await signal("STOP");
    await host.as("ops_one", `cd ${R}/usrbin; touch "$(printf 'a"\\n\\377')" brief; rm brief; ln -s /etc etc`);
    await signal("CONT");
    await host.settle();
    await host.sh("touch /etc/unwatched");
  });
  expect(records.find(({ src_hex }) => src_hex)).toMatchObject({
    src: `${R}/usrbin/a"\n\uFFFD`,
    src_hex: expect.stringMatching(/61220aff$/),
  });
  expect(
    brief(records)
      .filter((line) => !line.includes("\n"))
      .sort(),
  ).toEqual([`created ${R}/usrbin/brief`, `created ${R}/usrbin/etc`, `deleted ${R}/usrbin/brief`]);
});

test("declared paths and brain folders are watched on request, even a path that comes later", async () => {
  const work = () => host.sh(`mkdir -p /srv/late/sub; touch ${R}/brains/alpha/file-$RANDOM`);
  expect(await logged(work)).toEqual([]);
  await host.sh("rm -r /srv/late");
  const applied = await logged(() => host.apply({ ...spec, monitor: { watch: ["/srv/late"], brainFolders: true } }));
  expect(brief(applied).join()).not.toContain("brains/alpha");
  const records = await logged(async () => (await work(), host.until(`grep -q /srv/late/sub ${LOGS}/*`)));
  expect(brief(records).join()).toMatch(/created \/opt\/aios\/brains\/alpha\/file-.*created \/srv\/late\/sub/);
});

test("20,000 files written while it is paused are all logged, with the gap", async () => {
  const records = await logged(async () => {
    await signal("STOP");
    await host.sh(`cd ${DOCS}; seq 20000 | xargs touch`);
    await signal("CONT");
    await host.until(`[ $(grep -c '"created"' ${LOGS}/*) -ge 20000 ]`);
  });
  const created = records.filter(({ event }) => event === "created");
  expect([created.length, new Set(created.map(({ src }) => src)).size]).toEqual([20000, 20000]);
  expect(records.find(({ event }) => event === "monitor_gap")).toMatchObject({
    reason: "queue_overflow",
    missed: created.filter(({ missed }) => missed).length,
  });
  expect((await verify()).status).toBe(0);
});

test.each([
  ["stopped", `systemctl stop ${UNIT}`],
  ["killed", `systemctl kill --signal=KILL ${UNIT}; systemctl stop ${UNIT}; printf '{"ts":"cut sh' >>$(ls ${LOGS}/*)`],
])("changes made while it was %s are logged when it starts", async (_, stop) => {
  await logged(() => host.sh(`cd ${DOCS}; mkdir folder; touch edited gone old hidden`));
  const { length } = await host.records("monitor");
  await host.sh(`${stop}; cd ${DOCS}; echo x >edited; rm gone; mv old new; touch added; setfacl -m u:alpha:x folder
    touch -r hidden /tmp/time; echo x >hidden; : >hidden; touch -r /tmp/time hidden; systemctl start ${UNIT}`);
  const records = (await host.records("monitor")).slice(length);
  expect(brief(records.filter(({ missed }) => missed === true)).sort()).toEqual([
    "created added",
    "deleted gone",
    "modified edited",
    "modified folder",
    "modified hidden",
    "moved old new",
  ]);
  expect(records.find(({ event }) => event === "monitor_gap")).toMatchObject({ reason: "stopped", missed: 6 });
  expect((await verify()).status).toBe(0);
});

test("after a power cut it starts by itself, and logs what it had not seen", async () => {
  const records = await logged(async () => {
    await signal("STOP");
    await host.sh(`touch ${DOCS}/unseen`);
    await host.reboot();
  });
  expect(brief(records)).toEqual(["monitor_start", "monitor_gap", "created unseen"]);
  expect((await host.apply(spec)).changes).toEqual([]);
});

test("a chmod of the root, and an edit that comes with a move, are logged", async () => {
  await logged(() => host.sh(`touch ${DOCS}/old`));
  const records = await logged(async () => {
    await signal("STOP");
    await host.sh(`chmod o+w ${R}; cd ${DOCS}; echo x >>old; mv old new`);
    await signal("CONT");
  });
  expect(brief(records).sort()).toEqual([`modified ${R}`, "modified new", "moved old new"]);
});

test("a planted file is not put down to the apply that corrects its mode", async () => {
  const records = await logged(async () => {
    await host.sh(`systemctl stop ${UNIT}; install -m 777 /dev/null ${R}/usrbin/planted`);
    await host.apply(spec);
  });
  const planted = records.filter(({ src }) => src?.endsWith("planted"));
  expect(planted.map(({ event, run_id }) => [event, run_id])).toEqual([["created", undefined]]);
});

test("a watched link is refused, a missing folder is a gap, and logs that are moved away start again", async () => {
  await host.sh("ln -s /etc /srv/link");
  expect(await host.refuses({ ...spec, monitor: { watch: ["/srv/link"] } })).toMatch(/follows no link/);
  const records = await logged(() => host.apply({ ...spec, monitor: { watch: ["/srv/typo"] } }));
  expect(records).toContainEqual(
    expect.objectContaining({ event: "monitor_gap", reason: "no_such_folder", src: "/srv/typo" }),
  );
  await host.sh(`mv ${LOGS} /opt/moved; touch ${DOCS}/after`);
  await host.until(`grep -qs after ${LOGS}/*`);
  expect((await verify()).out).toMatch(/were removed/);
});

test("an apply fails while the monitor cannot start, and ends only once it runs", async () => {
  const changed = { ...spec, monitor: { brainFolders: true } };
  await host.sh(`mkdir -p /run/systemd/system/${UNIT}.service.d; cd /run/systemd/system/${UNIT}.service.d
    printf '[Service]\\nExecStartPre=/bin/test ! -e /run/broken\\n' >test.conf; touch /run/broken; systemctl daemon-reload`);
  try {
    for (let tries = 0; tries < 2; tries++) {
      const { status, faults } = await host.run(changed, "apply");
      expect([status, faults[0].problem]).toEqual([1, expect.stringContaining(`${UNIT}.service`)]);
    }
  } finally {
    await host.sh(`rm -r /run/broken /run/systemd/system/${UNIT}.service.d; systemctl daemon-reload`);
  }
  const script = host.stage(changed);
  expect(await host.sh(`${script} apply >/dev/null; systemctl is-active ${UNIT}`)).toBe("active");
});

test("a lost state is a gap too", async () => {
  const records = await logged(() =>
    host.sh(`systemctl stop ${UNIT}; rm ${SYS}/logs/horizon_aios_state/monitor.tree; systemctl start ${UNIT}`),
  );
  expect(records.at(-1)).toMatchObject({ event: "monitor_gap", reason: "state_lost" });
});

test("our own changes carry the run's id, others' do not, and an apply with nothing to do logs nothing", async () => {
  expect(await logged(() => host.apply(spec))).toEqual([]);
  for (const [name, pause] of [
    ["beta", "true"],
    ["gamma", `systemctl stop ${UNIT}`],
  ]) {
    let report;
    const records = await logged(async () => {
      await host.sh(`${pause}; touch ${DOCS}/by-hand-${name}`);
      report = await host.apply({ ...spec, brains: { [name]: {} } });
    });
    const changes = records.filter(({ src }) => src);
    expect([...new Set(changes.filter(({ run_id }) => run_id !== report.runId).map(({ src }) => src))]).toEqual([
      `${DOCS}/by-hand-${name}`,
    ]);
    expect(brief(changes)).toContain(`created ${R}/brains/${name}`);
  }
  const [edit] = await logged(() => host.sh(`echo >>${R}/.horizon_aios_deployment.json`));
  expect(edit.run_id).toBeUndefined();

  const { out } = await cli([
    "audit",
    ...host.target,
    "--since",
    "1h",
    "--others",
    "--path",
    `${DOCS}/`,
    "--event",
    "created",
  ]);
  expect(out).toMatch(/created +".*by-hand-beta"\n.*by-hand-gamma"[^]*created +2 +0/);
  const copied = await cli(["audit", "--dir", host.path(`${SYS}/logs`), "--brain", "gamma", "--json"]);
  expect(JSON.parse(copied.out.split("\n")[0]).src).toBe(`${R}/brains/gamma`);
});

describe("the hash chain", () => {
  beforeEach(() => host.sh(`cd ${DOCS}; touch $(seq 9); sleep 0.3; systemctl stop ${UNIT}`));

  test.each([
    ["an edited line", "4s/created/deleted/", /:4: edited/],
    ["a removed line", "4d", /:4: records 4 to 4 were removed/],
    ["reordered lines", "4{h;d};5G", /:5: reordered/],
    ["an inserted line", '4i{"event":"created"}', /:4: edited or inserted/],
    ["a line put in front", '1i{"event":"created"}', /:1: edited or inserted/],
    ["a removed start", "1,2d", /records 1 to 2 were removed/],
    ["a removed end", "$d", /removed from the end/],
  ])("%s is reported, also once the monitor has gone on", async (_, edit, message) => {
    expect((await verify()).status).toBe(0);
    await host.sh(`sed -i '${edit}' ${LOGS}/*`);
    expect(await verify()).toMatchObject({ status: 2, out: expect.stringMatching(message) });
    await host.sh(`systemctl start ${UNIT}`);
    expect((await cli(["audit", "--verify", ...host.target])).status).toBe(2);
  });

  test("it runs across days, and retention leaves it whole", async () => {
    await host.sh(`cd ${LOGS}; today=$(ls); head -n 3 $today >monitor_20200101.log; sed -n 4,6p $today >monitor_20200102.log; sed -i 1,6d $today
      touch -d '40 days ago' monitor_20200101.log; systemctl start ${UNIT} horizon_aios_retention`);
    expect(await host.sh(`ls ${LOGS} | head -n 1`)).toBe("monitor_20200102.log");
    expect((await verify()).status).toBe(0);
    await host.sh(`rm ${LOGS}/monitor_20200102.log`);
    expect((await verify()).status).toBe(2);
  });
});

test("retention follows the guide and the AIOS settings, and records what it deletes", async () => {
  await host.sh(`cd ${R}; mkdir objectives/mine /srv/other; ln -s /srv/other objectives/link; truncate -s 700K handoffs/{old,new}; truncate -s 11M ${SYS}/logs/big.log
    touch -d '100 days ago' objectives/{stale,mine/stale,mine/index.md} /srv/other/file handoffs/old ${SYS}/logs/old.log; touch -d '20 days ago' objectives/recent`);
  const left = () =>
    host.sh(
      `horizon_aios prune 2>/dev/null; cd ${R}; find objectives handoffs /srv/other ${SYS}/logs -name 'horizon_aios_*' -prune -o -type f -printf '%f\\n' | sort | xargs`,
    );
  expect(await left()).toBe("big.log.1 file index.md new old recent");
  expect((await host.records("activity")).filter(({ event }) => event === "pruned")).toHaveLength(3);

  host.write(`${SYS}/ai_os_etc/aios_local.conf`, "AIOS_OBJECTIVES_MAX_DAYS=1,5\n");
  expect(await host.exec(["horizon_aios", "prune"])).toMatchObject({
    status: 1,
    err: expect.stringMatching(/line 1: "1,5" is not a whole number/),
  });
  host.write(
    `${SYS}/ai_os_etc/aios_local.conf`,
    '\uFEFFAIOS_HANDOFFS_MAX_SIZE_MB = "1" # small\r\n\r\naios_objectives_max_days=10\r\n',
  );
  await host.apply({ ...spec, monitor: { objectivesDays: 0 } });
  expect(await left()).toBe("big.log.1 file index.md new recent");
  await host.apply(spec);
  expect(await left()).toBe("big.log.1 file index.md new");
});

test("rsyslog ships both streams with our configuration", async () => {
  await host.sh(
    `touch ${DOCS}/shipped; horizon_aios shell alpha -- true; mkdir /tmp/rsyslog; cd /tmp/rsyslog
    cat - /etc/horizon_aios/shippers/rsyslog.conf >conf; systemd-run --quiet --unit=shipper rsyslogd -n -f /tmp/rsyslog/conf -i /tmp/rsyslog/pid`,
    `global(workDirectory="/tmp/rsyslog")\ntemplate(name="line" type="string" string="%msg%\\n")\nruleset(name="horizon_aios") { action(type="omfile" file="/tmp/rsyslog/out" template="line") }\n`,
  );
  await host.until("grep -qs shipped /tmp/rsyslog/out && grep -q operator_command /tmp/rsyslog/out");
  await host.sh(`touch ${DOCS}/later`);
  await host.until("grep -q later /tmp/rsyslog/out");
  await host.settle();
  await host.until(`[ "$(sort /tmp/rsyslog/out)" = "$(sort ${SYS}/logs/horizon_aios_{monitor,activity}/*)" ]`, 10);
  expect(await host.sh("systemctl stop shipper; grep -c Horizon.AIOS /tmp/rsyslog/out")).not.toBe("0");
});

test("the unit can read everything and write only the logs; auditd's rules need auditd", async () => {
  const pid = await host.sh(`systemctl show -P MainPID ${UNIT}`);
  expect(
    await host.sh(
      `grep CapEff /proc/${pid}/status; for path in ${SYS}/bin /etc ${SYS}/logs; do nsenter -t ${pid} -m test -w $path && echo $path || true; done`,
    ),
  ).toBe(`CapEff:\t0000000000000004\n${SYS}/logs`);
  const reading = { ...spec, monitor: { auditReads: true } };
  expect(await host.refuses(reading)).toMatch(/has no auditd/);
  await host.sh("mkdir -p /etc/audit/rules.d");
  // The real one needs a kernel of its own, and runs in test/vm.
  host.write("/usr/sbin/auditctl", '#!/bin/sh\necho "$*" >>/root/auditctl\n', 0o755);
  await host.apply(reading);
  expect(await host.sh("cat /etc/audit/rules.d/*")).toContain(
    `-F arch=b64 -F dir=${R} -F perm=r -F uid=${await host.sh("id -u alpha")}`,
  );
  expect(await host.sh("tail -n 1 /root/auditctl")).toBe("-R /etc/audit/rules.d/horizon_aios.rules");
  await host.apply(spec);
  expect(await host.sh("tail -n 1 /root/auditctl")).toBe("-D -k horizon_aios_read");
});
