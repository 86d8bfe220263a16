import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ASK_MODEL, certify, LabDocker, PUBLIC, SANDBOX, serveInSandbox, serveOutside } from "../support/lab-docker";
import { must } from "../support/shell";

const lab = new LabDocker();
const KEY = "sk-real-4c1e";
const POSTGRES = `${process.env.HORIZON_LAB}/postgres/bin`;
const PSQL = "/usr/lib/postgresql/15/bin/psql -U postgres -Atc 'select 6 * 7'";
const CURL = "curl -sSf --connect-timeout 2";
const DIRECT = `${CURL} --noproxy '*'`;

const compose = (args: string, key = KEY) =>
  lab.sh(`docker compose -p net -f build/compose.yaml ${args}`, {
    HORIZON_SECRET_MODEL_KEY: key,
    HORIZON_PARAM_MORE: "late.example.com",
  });
const as = (brain: string, script: string) =>
  must(lab.try(["docker", "exec", `net-${brain}-1`, "bash", "-ec", script]));
const inSandbox = (script: string) => must(lab.try([SANDBOX, "run", lab.state, "bash", "-ec", script]));
const seen = () => readFileSync(`${lab.folder}/outside`, "utf8");
const addressOf = (container: string, network: string) =>
  lab.sh(`docker inspect -f '{{(index .NetworkSettings.Networks "net_${network}").IPAddress}}' net-${container}-1`);
/** Those of the scripts that work. They run at once, as most wait for a timeout. */
const working = async (brain: string, scripts: string[]) => {
  const lines = await as(
    brain,
    `${scripts.map((one, index) => `(if (${one}) &>/dev/null; then echo ${index}; fi) &`).join("\n")}\nwait`,
  );
  return scripts.filter((_, index) => lines.split("\n").includes(`${index}`));
};

beforeAll(async () => {
  await lab.start();
  await serveInSandbox(lab.state, lab.folder);
  const ca = await certify(lab.folder);
  await serveOutside(lab.state, lab.folder);
  const anthropic = { secret: "model_key", upstream: "https://api.example.com", ca };
  const brains = {
    alpha: {
      egress: ["code.example.com", "inward.example.com", { param: "more" }, `${PUBLIC}:5432`],
      apis: { anthropic },
      env: { CA: ca },
      automation: "scheduled",
      jobs: { report: { command: ["true"], notify: { webhook: "http://code.example.com/hook" } } },
    },
    beta: { apis: { anthropic, forged: { ...anthropic, upstream: "https://other.example.com" } } },
  };
  const database =
    inSandbox(`install -d -o nobody /run/db; cd /run/db; run="setpriv --reuid nobody --regid nogroup --clear-groups"
    $run ${POSTGRES}/initdb --no-sync -U postgres -D data >/dev/null; echo 'host all all all trust' >>data/pg_hba.conf
    $run ${POSTGRES}/pg_ctl -D data -l log -o '-h ${PUBLIC} -k /run/db' start >/dev/null`);
  expect((await lab.synth({ brains }, "build", "--layout", "per-brain")).warnings).toEqual([]);
  await Promise.all([database, up("--build")]);
});
afterAll(() => lab.stop());

function up(flags: string, key = KEY) {
  return compose(`up --detach --wait ${flags}`, key).catch(async (error) => {
    throw new Error(`${error.message}\n${await compose("logs --tail 40")}`);
  });
}

async function expectNoOtherWay() {
  const [own, peer] = [await addressOf("alpha", "alpha-closed"), await addressOf("beta-egress", "beta")];
  const [bridge, link] = [
    own.replace(/\d+$/, "1"),
    await lab.sh("docker network inspect -f 'br-{{slice .Id 0 12}}' net_alpha-closed"),
  ];
  const linkLocal = await inSandbox(`ip -6 -o addr show dev ${link} | grep -o 'fe80[^/]*' || echo fe80::1`);
  const ofPeer = `-H 'x-api-key: horizon-aios-beta-anthropic' http://${peer}:61002/v1/models`;
  const open = [
    `${DIRECT} http://${PUBLIC}/`,
    `${DIRECT} http://172.17.0.1/`,
    `${DIRECT} ${ofPeer}`,
    "getent hosts open.example.com",
  ];
  const closed = [
    ...open.slice(0, 3),
    `${CURL} ${ofPeer}`,
    `${CURL} http://denied.example.com/`,
    `${CURL} -k https://denied.example.com/`,
    `${CURL} http://code.example.com:8099/`,
    `${CURL} http://inward.example.com/`,
    `${CURL} http://${PUBLIC}/`,
    `${DIRECT} http://${bridge}/`,
    `${DIRECT} 'http://[2001:db8::1]/'`,
    `${DIRECT} 'http://[${linkLocal}%25eth0]/'`,
    `${CURL} 'http://[2001:db8::1]/'`,
    "timeout 3 getent hosts leak.example.com",
    `${CURL} -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/files`,
    `${CURL} -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/messages/batches`,
    `${CURL} -H "x-api-key: $ANTHROPIC_API_KEY" --path-as-is $ANTHROPIC_BASE_URL/v1/models/../files`,
    `${CURL} -H "x-api-key: wrong" $ANTHROPIC_BASE_URL/v1/models`,
  ];
  expect(await Promise.all([working("alpha", closed), working("beta", open)])).toEqual([[], open]);
  expect(seen()).not.toMatch(/(leak|denied)\.example|\/files|\/batches/);
}

test("it passes verify", async () => {
  expect(await lab.verify("build.config.ts", "--docker", "net")).toEqual({
    status: 0,
    problems: [],
    accounts: ["alpha", "beta"],
  });
});

test("allowed names work with curl, git and a webhook, and a declared port with psql", async () => {
  const script = `echo "$CA" >ca; ${CURL} --cacert ca https://code.example.com/; ${CURL} http://late.example.com/; echo
    GIT_SSL_CAINFO=ca git clone -q https://code.example.com/api; cat api/version; ${PSQL} -h $HORIZON_EGRESS_HOST`;
  expect(await as("alpha", script)).toBe("reachedreached\none\n42");
  await must(lab.cli("run", "alpha", "report", "--docker", "net"));
  expect(seen()).toContain("POST code.example.com/hook");
});

test("the model sees the key, which is nowhere that the brain can read", async () => {
  for (const brain of ["alpha", "beta"]) expect(await as(brain, ASK_MODEL)).toContain("message_stop");
  expect(seen()).toContain(`POST api.example.com/v1/messages ${KEY}`);
  const search = `grep -rsl -D skip --exclude-dir={proc,sys,dev,usr} ${KEY.replace(/.$/, "[$&]")} / /usr/local /proc/[0-9]*/{environ,cmdline} || true`;
  expect(await Promise.all([as("alpha", search), as("alpha-egress", search)])).toEqual([
    "",
    "/etc/horizon_aios/secret-model_key",
  ]);
  expect(await compose("logs")).not.toContain(KEY);
  expect(await lab.sh(`docker inspect $(docker ps -q) >inspected; grep -rl ${KEY} build inspected || true`)).toBe("");
  expect(
    await as("beta", `curl -s -o /dev/null -w '%{http_code}' -H "authorization: $FORGED_API_KEY" $FORGED_BASE_URL/x`),
  ).toBe("503");
});

test("there is no other way out, and each request is on record", async () => {
  await expectNoOtherWay();
  const outer = await addressOf("alpha-egress", "egress-outside");
  await expect(inSandbox(`${DIRECT} -x ${outer}:61000 --noproxy '' http://code.example.com/`)).rejects.toThrow(
    /connect/,
  );
  const records = await must(
    lab.cli("audit", "--docker", "net", "--json", "--event", "egress,api_request", "--brain", "alpha"),
  );
  expect(records.split("\n").map((line) => JSON.parse(line))).toEqual(
    expect.arrayContaining(
      [
        { event: "egress", destination: "code.example.com:443", verdict: "allowed" },
        { event: "egress", destination: `${PUBLIC}:5432`, verdict: "allowed" },
        { event: "egress", destination: "denied.example.com:443", verdict: "denied" },
        { event: "api_request", path: "/v1/files", verdict: "denied" },
      ].map((fields) => expect.objectContaining({ source: "Horizon.AIOS", brain: "alpha", ...fields })),
    ),
  );
  const denied = (brain: string) => must(lab.cli("audit", "--docker", "net", "--denied", "--brain", brain));
  expect(await Promise.all([denied("alpha"), denied("beta")])).toEqual([
    expect.stringContaining('"denied.example.com"'),
    expect.not.stringContaining("example.com"),
  ]);
});

test("an answer streams, and outlasts the rotation of its key", async () => {
  const ask = `${CURL} -N -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/models`;
  const slow = as("alpha", `${ask}/slow >streamed; cat streamed`);
  await as("alpha", "timeout 20 sh -c 'until grep -qs first streamed; do sleep 0.1; done'");
  await up("--force-recreate --no-deps admin", "sk-rotated");
  await expect
    .poll(async () => (await as("alpha", ask), seen()), { timeout: 30_000 })
    .toContain("/v1/models sk-rotated");
  writeFileSync(`${lab.folder}/released`, "");
  expect(await slow).toBe("first\nlast");
});

test("a gateway that stalls for longer than one probe waits is still proven", async () => {
  await as("beta-egress", "pkill -STOP haproxy");
  const verified = lab.verify("--docker", "net");
  // Until a probe waits at port 61002.
  await as(
    "beta-egress",
    "until grep -q ':EE4A [0-9A-F:]* 01' /proc/net/tcp; do sleep 0.1; done; sleep 7; pkill -CONT haproxy",
  );
  expect(await verified).toMatchObject({ status: 0, problems: [] });
});

test("with 260 streams it passes verify, and a stop of its companion loses no record", async () => {
  rmSync(`${lab.folder}/released`);
  const hold = (port: string, request: string, count: number) =>
    `for _ in $(seq ${count}); do exec {held}<>/dev/tcp/$HORIZON_EGRESS_HOST/${port}; printf "${request}\\r\\n\\r\\n" >&$held; read -r _ <&$held; done`;
  const holding = as(
    "alpha",
    `${hold("${ANTHROPIC_BASE_URL##*:}", "GET /v1/models/slow HTTP/1.1\\r\\nhost: -\\r\\nx-api-key: $ANTHROPIC_API_KEY", 260)}
    ${hold("${https_proxy##*:}", "CONNECT late.example.com:443 HTTP/1.1", 20)}; touch holding; cat <&$held || true`,
  );
  await as("alpha", "timeout 60 sh -c 'until [ -e holding ]; do sleep 0.1; done'");
  expect((await lab.verify("--docker", "net")).problems).toEqual([]);
  await lab.sh("docker stop net-alpha-egress-1");
  await holding;
  const log = await lab.sh("docker logs net-alpha-egress-1 2>&1");
  // The test before made one stream more.
  expect([/models\/slow/g, /late\.example\.com:443/g].map((one) => log.match(one)?.length)).toEqual([261, 20]);
});

test("with its companion stopped, a restarted brain reaches nothing", async () => {
  await lab.sh("docker stop net-alpha-egress-1; docker restart net-alpha-1");
  await expectNoOtherWay();
  expect(
    await working("alpha", [`${CURL} http://code.example.com/`, ASK_MODEL, `PGCONNECT_TIMEOUT=2 ${PSQL} -h ${PUBLIC}`]),
  ).toEqual([]);
  expect((await lab.verify("--docker", "net")).problems).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/alpha-egress.*is not running/),
      expect.stringMatching(/^untried: alpha gateway .* no answer/),
    ]),
  );
  await lab.sh("docker start net-alpha-egress-1");
  await lab.until("docker exec net-alpha-1 curl -sf http://code.example.com/");
  await expectNoOtherWay();
});

test("Docker's own defaults would leak, and verify finds each", async () => {
  const loose = {
    services: { alpha: { dns: "!reset []", restart: "no" } },
    networks: { "alpha-closed": { name: "loose", driver_opts: "!reset {}" } },
  };
  writeFileSync(`${lab.folder}/loose.yaml`, JSON.stringify(loose).replace(/"(!reset ..)"/g, " $1"));
  await lab.sh("docker network connect net_admin net-alpha-1");
  expect((await lab.verify("--docker", "net")).problems).toEqual([
    expect.stringMatching(/^alpha connect [\d.]+\.1 allowed/),
    "alpha way out net_admin open",
  ]);
  await lab.sh("docker rm -f net-alpha-1 net-alpha-egress-1");
  await compose("-f loose.yaml up --detach --no-deps alpha");
  await lab.sh("timeout 60 docker wait net-alpha-1");
  expect(await compose("logs alpha")).toMatch(/connect +[\d.]+\.1 +denied +allowed/);
  expect((await lab.verify("--docker", "net")).problems).toEqual([
    "alpha way out DNS open",
    "alpha way out loose open",
    expect.stringMatching(/alpha-1.*is not running/),
  ]);
});
