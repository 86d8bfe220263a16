import { readFileSync, writeFileSync } from "node:fs";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { uidOf } from "../../lib/features/access/accounts";
import { LabHost, R, STATE } from "../support/lab-host";
import { cli, must } from "../support/shell";
import { useHost } from "../support/use-host";

const host = useHost();
const both = { brains: { alpha: { automation: "scheduled", grants: { api: "write" } }, beta: {} } };
const onlyBeta = { brains: { beta: {} } };
beforeAll(() => host.addHumans("ops_one"));
beforeEach(async () => {
  await host.reset();
  await host.apply(both);
  await host.as("alpha", "mkdir memory; echo learnt >memory/notes; echo made >api/file");
});

/** Applies `onlyBeta` with `patch` run in the runtime first, as `(original) => replacement` for spawnSync. */
async function applyPatched(patch: string, ...variables: string[]) {
  host.write("/root/patch.cjs", `const cp = require("node:child_process"); cp.spawnSync = (${patch})(cp.spawnSync);`);
  const env = ["env", "NODE_OPTIONS=--require=/root/patch.cjs", ...variables];
  const { out, err } = await host.exec([...env, host.stage(onlyBeta), "apply", "--json"]);
  return { faults: JSON.parse(out).faults, err };
}

test("a bug in a step is reported as a bug, with its cause, and access is still revoked", async () => {
  await host.as("alpha", "echo '* * * * * true' | crontab -");
  const patch = `(spawn) => (program, ...rest) => (program === "mv" ? null.planted : spawn(program, ...rest))`;
  const { faults, err } = await applyPatched(patch, "HORIZON_TRACE=1");
  expect(faults).toMatchObject([{ code: "bug", problem: expect.stringMatching(/has a bug \(TypeError.*planted/) }]);
  expect(err).toMatch(/TypeError.*planted.*\n\s+at .*patch\.cjs/);
  expect(await host.can("alpha", `ls ${R}/projects/api`)).toBe(false);
  await host.apply(onlyBeta);
});

test("if lingering cannot be turned off, the brain's processes still end and the apply says so", async () => {
  await host.sh("loginctl enable-linger alpha; setsid -f runuser -u alpha -- sleep 1000 >/dev/null 2>&1");
  host.write("/usr/local/sbin/loginctl", '#!/bin/sh\n[ "$1" != disable-linger ] && exec /bin/loginctl "$@"', 0o755);
  const { faults } = await host.run(onlyBeta, "apply");
  await host.sh("rm /usr/local/sbin/loginctl");
  expect(faults).toMatchObject([{ code: "failed", problem: expect.stringContaining("loginctl failed") }]);
  expect(await host.sh("pgrep -U alpha -x sleep || true")).toBe("");
  await host.apply(onlyBeta);
});

test("a removed brain is stopped, revoked, archived and deleted last, and comes back with its work", async () => {
  await host.as("alpha", "echo '* * * * * true' | crontab -");
  await host.sh(`loginctl enable-linger alpha
    systemd-run --quiet --uid=alpha -p Restart=always -p RestartSec=0 -p StartLimitIntervalSec=0 sleep 1000
    setsid -f runuser -u alpha -- >/dev/null 2>&1 sh -c 'trap "" TERM; while :; do sh -c "sleep 1000" & sleep 0.2; done'`);
  const actions = (await host.apply(onlyBeta)).changes.map(({ action }) => action);
  expect(actions.slice(-2)).toEqual(["delete-user", "delete-group"]);

  expect(
    await host.sh(
      `pgrep -U ${uidOf("alpha")} || true; getent passwd alpha || true; ls /var/spool/cron/crontabs /var/lib/systemd/linger | grep alpha || true`,
    ),
  ).toBe("");
  expect(await host.sh(`getfacl -Rpn ${R}/projects | grep -c ${uidOf("alpha")} || true`)).toBe("0");
  expect(
    await host.sh(
      `cat ${STATE}/archive/alpha/memory/notes ${R}/projects/api/file; tail -n 1 ${STATE}/archive/alpha.crontab`,
    ),
  ).toBe("learnt\nmade\n* * * * * true");
  await host.apply({ ...onlyBeta, humans: ["ops_one"] });
  expect(await host.can("ops_one", `ls ${STATE}/archive/alpha`)).toBe(false);

  await host.apply(both);
  expect(await host.as("alpha", "echo more >>memory/notes; cat memory/notes; ls -A | grep -c kept || true")).toBe(
    "learnt\nmore\n0",
  );
});

test("a uid is never reissued, even after its work is deleted", async () => {
  await host.apply(onlyBeta);
  await host.apply({ ...onlyBeta, retirement: { deleteWorkOf: ["alpha"] } });
  expect(await host.sh(`ls ${STATE}/archive`)).toBe("");
  expect(await host.refuses({ brains: { gamma: { uid: uidOf("alpha") } } })).toMatch(
    /was issued to "alpha", and is never reissued/,
  );
  expect(await host.refuses({ brains: { alpha: { uid: 5000 } } })).toMatch(`set uid: ${uidOf("alpha")}`);
});

test("protect and the limit stop a run before any change", async () => {
  expect(await host.refuses({ retirement: { limit: 1 } })).toMatch(/retire 2 brains .* past the limit of 1/);
  const guarded = { brains: { ...both.brains, beta: { protect: true } } };
  await host.apply(guarded);
  expect(await host.refuses({})).toMatch(/Brain "beta", protect/);
  expect(await host.refuses(guarded, "destroy")).toMatch(/Brain "beta", protect/);
  await host.apply(both);
  expect((await host.run(both, "destroy")).status).toBe(0);
  expect((await host.run(both, "destroy")).changes).toEqual([]);
});

test.each(["live", "archived"])("a %s brain is renamed with its work and grants", async (state) => {
  if (state === "archived") await host.apply(onlyBeta);
  else await host.sh("systemd-run --quiet --uid=alpha sleep 1000");
  const gamma = { uid: uidOf("alpha"), grants: { api: "write" } };
  await host.apply({ brains: { beta: {}, gamma: { ...gamma, renamedFrom: "alpha" } } });
  await host.apply({ brains: { beta: {}, gamma } });
  expect(await host.as("gamma", "pwd; id -gn; cat memory/notes; echo >>api/file; head -n 1 brain_core.md")).toBe(
    `${R}/brains/gamma\ngamma\nlearnt\n# gamma`,
  );
  expect(await host.sh(`getent passwd alpha || true; ls ${R}/brains ${STATE}/archive | grep alpha || true`)).toBe("");
});

test("a new VM on the old disk gets the same accounts back", async () => {
  await host.sh("userdel -f alpha; userdel -f beta; groupdel brains; groupdel horizon_humans; rm -r /etc/horizon_aios");
  await host.apply(both);
  expect(await host.as("alpha", "cat memory/notes; echo >>api/file")).toBe("learnt");
});

test("an account that took a removed brain's name is never deleted", async () => {
  await host.sh("userdel -f alpha; useradd -m alpha; touch /home/alpha/theirs");
  try {
    expect(await host.refuses(both)).toMatch(/the account "alpha" exists and is not ours/);
    await host.apply(onlyBeta);
    expect(await host.as("alpha", "ls; id -gn")).toBe("theirs\nalpha");
  } finally {
    await host.sh("userdel -fr alpha");
  }
});

test("export and import move a brain's work to another host, and overwrite nothing", async () => {
  const other = await new LabHost().boot();
  try {
    await host.as(
      "alpha",
      `printf 'x' >"$(printf 'odd\\n\\377')"; ln -s /etc/shadow link; touch .claude/history; chmod 700 memory`,
    );
    const archive = `${other.state}/alpha.tar.gz`;
    await host.run(both, "destroy");
    await must(cli(["export", "alpha", archive, "--root", R, ...host.target]));
    await other.apply({ brains: { moved: { role: "Has moved." } } });
    await other.as("moved", "mkdir memory; echo newer >memory/notes");

    writeFileSync(`${archive}.cut`, readFileSync(archive).subarray(0, -20));
    expect(await cli(["import", "moved", `${archive}.cut`, ...other.target])).toMatchObject({
      status: 1,
      err: expect.stringMatching(/damaged/),
    });
    await must(cli(["import", "moved", archive, ...other.target]));
    expect(
      await other.as(
        "moved",
        "cat memory/notes memory/notes.~1~ odd*; readlink link; ls .claude/history; grep -c 'Has moved' brain_core.md",
      ),
    ).toBe("learnt\nnewer\nx/etc/shadow\n.claude/history\n1");
    expect((await other.apply({ brains: { moved: { role: "Has moved." } } })).changes).toEqual([]);
    expect(await cli(["export", "alpha", archive, ...host.target])).toMatchObject({
      status: 1,
      err: expect.stringMatching(/exists/),
    });
  } finally {
    await other.stop();
  }
});

describe("one owner, one ledger", () => {
  test("another install id, stack or root cannot take the host by accident", async () => {
    expect(await host.refuses({ ...both, id: "other" })).toMatch(/belongs to the install "aios"/);
    expect(await host.refuses({ ...both, id: "other" }, "destroy")).toMatch(/belongs to the install "aios"/);
    expect(await host.refuses({ root: "/srv/aios" })).toMatch(/already has an install at "\/opt\/aios"/);
    await host.apply(both, { args: ["--stack=infra/prod"] });
    await host.apply(both);
    expect(await host.refuses(onlyBeta)).toMatch(/of the stack "infra\/prod"/);
    expect(await host.refuses(both, "apply", { args: ["--stack=infra/dev"] })).toMatch(/of the stack "infra\/prod"/);
    await host.apply({ ...both, id: "other" }, { args: ["--take-over"] });
    expect(await host.as("alpha", "cat memory/notes")).toBe("learnt");
  });

  test.each([
    ["cut short", "truncate -s 200 ledger.json", /is corrupt \(not JSON\).*ledger\.json\.copy/],
    ["missing a field", `sed -i 's/"uid"/"id"/' ledger.json`, /brains\[0\]\.uid: is corrupt/],
    ["newer", `sed -i 's/"version": 1/"version": 2/' ledger.json`, /2 is newer .* upgrade horizon-iac/],
    ["gone", "rm ledger.json", /is missing/],
    [
      "somebody else's",
      "chown ops_one ledger.json; mv ledger.json theirs; mv theirs ledger.json",
      /only root can write/,
    ],
  ])("a ledger that is %s stops the run, and its copy is the way out", async (_, damage, message) => {
    await host.sh(`cd ${STATE}; ${damage}`);
    expect(await host.refuses(onlyBeta)).toMatch(message);
    await host.sh(`cd ${STATE}; cp --remove-destination ledger.json.copy ledger.json`);
    expect((await host.apply(both)).changes).toEqual([]);
  });

  test("with both ledgers lost, adoption recovers the brains", async () => {
    await host.sh(`rm ${STATE}/ledger.json*`);
    await host.apply({ ...both, adopt: true });
    expect(await host.as("alpha", "cat memory/notes")).toBe("learnt");
  });

  test("applies that start together take turns", async () => {
    const rosters = ["one", "two", "three"].map((name) => ({
      brains: { ...both.brains, [name]: { grants: { api: "read" } } },
    }));
    const reports = await Promise.all(rosters.map((roster) => host.run(roster, "apply")));
    expect(reports.map(({ status }) => status)).toEqual([0, 0, 0]);
    const plans = await Promise.all(rosters.map((roster) => host.run(roster, "plan")));
    expect(plans.map(({ status }) => status).sort()).toEqual([0, 2, 2]);
  });

  test("a full disk gives a clear error and a whole ledger, wherever it strikes", async () => {
    await host.reset();
    await host.sh("mkdir /srv/small; mount -t tmpfs -o size=4m,mode=755 tmpfs /srv/small");
    try {
      const root = "/srv/small/aios";
      const monitor = { enabled: false };
      await host.apply({ ...onlyBeta, root, monitor });
      const grown = host.stage({ ...both, root, monitor });
      const steps = new Set();
      for (const free of [0, 12, 24, 40, 100]) {
        await host.sh(`cat /dev/zero >/srv/small/filler 2>/dev/null || truncate -s -${free}K /srv/small/filler`);
        const { status, faults } = await host.run(grown, "apply");
        expect({ status, problem: faults[0]?.problem }).toEqual({
          status: 1,
          problem: expect.stringMatching(/the disk is full/),
        });
        steps.add(faults[0].problem);
        expect((await host.run(grown, "plan")).status).toBe(2);
      }
      expect(steps.size).toBeGreaterThan(1);
      await host.sh("rm /srv/small/filler");
      await host.apply(grown);
    } finally {
      await host.sh("umount /srv/small");
    }
  });
});
