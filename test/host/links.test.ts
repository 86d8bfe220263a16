import { beforeAll, beforeEach, expect, test } from "vitest";
import { interposed, snapshot, stepsOf, UNMONITORED } from "../support/interrupt";
import { R } from "../support/lab-host";
import { useHost } from "../support/use-host";

const host = useHost();
const API = `${R}/projects/api`;
const humans = ["ops_one"];
const before = { ...UNMONITORED, humans, brains: { alpha: { grants: { api: "write" } } } };
const after = {
  ...UNMONITORED,
  humans,
  brains: { alpha: { grants: { api: "write" } }, beta: { grants: { api: "write" } } },
};
/** Root's files, on the same file system as the install. */
const victim = () => host.sh("cd /var/victim; getfacl -R . ; find . -type f -exec sha256sum {} +");
let untouched;

beforeAll(async () => {
  await host.addHumans(...humans);
  await host.sh("mkdir -p /var/victim/sub; cd /var/victim; echo secret | tee file >sub/file; chmod 600 sub/file");
  untouched = await victim();
});
beforeEach(async () => {
  await host.reset();
  await host.apply(before);
});

test("links that a brain or a human placed are never followed", async () => {
  await host.as(
    "alpha",
    "ln -s /var/victim api/folder; ln -s /var/victim/file api/file; mkfifo api/pipe; ln -sf /var/victim/sub/file .gitconfig; ln -s /var/victim web",
  );
  await host.as(
    "ops_one",
    `cd ${R}; ln -s /var/victim brains/beta; ln -s /var/victim projects/trap; ln -s /var/victim/file handoffs/trap; ln -s /var/victim .git`,
  );
  await host.apply({ humans, brains: { ...after.brains, alpha: { grants: { api: "write", web: "read" } } } });
  expect(await host.refuses({ humans, brains: { alpha: { grants: { trap: "write" } } } })).toMatch(/follows no link/);
  await host.apply({ humans, retirement: { deleteWorkOf: ["alpha", "beta"] } });
  expect(await victim()).toBe(untouched);
});

test("a file with several names is skipped and reported", async () => {
  // Root makes the links, as anybody could where fs.protected_hardlinks is off.
  await host.sh(
    `ln /var/victim/sub/file ${API}/hard; ln /var/victim/file ${R}/handoffs/hard; ln -f /var/victim/sub/file ${R}/brains/alpha/brain_core.md`,
  );
  const { notices } = await host.apply(after);
  expect(notices.join("\n")).toMatch(/Skipped 1 with several hard links in "\/opt\/aios\/projects\/api"/);
  expect(await victim()).toBe(untouched);
});

test("every file with several names is counted, however many are alike", async () => {
  await host.sh(`cd ${API}; mkdir one; touch one/{1..700}; setfacl -b one/*; cp -al one two`);
  expect((await host.run(after, "apply")).notices.join("\n")).toMatch(/Skipped 1400 with several hard links/);
});

test("a project swapped for a link holds up no revocation", async () => {
  const owned = { ...after, projects: { api: { owner: "ops_one" } } };
  await host.apply(owned);
  await host.as("ops_one", `cd ${R}/projects; mv api moved; ln -s /var/victim api`);
  await host.apply({ ...owned, brains: before.brains });
  expect(await host.can("alpha", `ls ${R}/projects/moved`)).toBe(false);
  expect(await victim()).toBe(untouched);
});

test("a swap before any one step of a run reaches nothing", async () => {
  await host.as("alpha", "mkdir -p api/dir/sub; touch api/dir/file api/dir/sub/file api/file");
  const swap = (path: string, target: string) => `mv -T ${path} ${path}.away; ln -s ${target} ${path}`;
  const swaps = [
    swap(`${API}/dir`, "/var/victim"),
    swap(`${API}/file`, "/var/victim/file"),
    swap(`${R}/brains/beta`, "/var/victim"),
  ];
  const [restore, script] = [await snapshot(host), host.stage(after)];
  const { calls } = await interposed(host, script);
  for (const step of stepsOf(calls, 4)) {
    await restore();
    await interposed(host, script, step, swaps.join("; "));
    expect(await victim(), `swapped at ${step}`).toBe(untouched);
  }
});

test("a brain that swaps links in a tight loop reaches nothing, and stops no apply", async () => {
  await host.as(
    "alpha",
    "cd api; for i in $(seq 40); do mkdir -p d$i/sub; touch d$i/file d$i/sub/file; ln -s /var/victim l$i; done",
  );
  const loop = `const fs = require("fs"); process.chdir("${API}");
    while (!fs.existsSync("/tmp/stop")) for (let i = 1; i <= 40; i++) for (const [a, b] of [["d", "t"], ["l", "d"], ["t", "l"]]) fs.renameSync(a + i, b + i);`;
  const attacker = host.exec(["runuser", "-u", "alpha", "--", "timeout", "120", "node", "-e", loop]);
  try {
    for (const spec of [after, before, after, before, after]) expect((await host.run(spec, "apply")).status).toBe(0);
  } finally {
    await host.sh("touch /tmp/stop");
  }
  expect((await attacker).status).toBe(0);
  expect(await victim()).toBe(untouched);
});

test("odd names and a very deep tree do not stop a run", async () => {
  await host.as("alpha", `cd api; touch "$(printf 'a\\nb\\377')" -- -rf; mkdir -p $(printf 'd/%.0s' $(seq 400))`);
  expect((await host.apply(after)).notices).toEqual([]);
  await host.as("beta", "cat api/a*b* api/-rf; touch api/$(printf 'd/%.0s' $(seq 400))file");
});
