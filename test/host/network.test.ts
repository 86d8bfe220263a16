import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HARNESSES, MOCK_MODEL } from "../support/equipped";
import { LabHost, R } from "../support/lab-host";
import { addInternet, NET, seenDuring, startInternet } from "../support/lab-internet";
import { must, PROJECT } from "../support/shell";

const host = new LabHost();
const POSTGRES = `${process.env.HORIZON_LAB}/postgres`;
const KEYS = { model_key: "real-model-9f2c", tickets_key: 'real-tickets %[src] "q" # $x\n' };
const values = (more = {}) => ({ secrets: { ...KEYS, ...more }, params: { database: `${NET.private}:5432` } });
const CURL = "curl -fsS --max-time 5";
const PSQL = `/usr/lib/postgresql/*/bin/psql -h ${NET.private} -U nobody -d postgres -Atc 'select 42'`;

const declaration = (alpha = {}) => ({
  humans: ["ops_one"],
  brains: {
    alpha: {
      egress: ["Allowed.Test.", "*.allowed.test", { param: "database" }],
      apis: {
        anthropic: { secret: "model_key", upstream: "http://127.0.0.1:8900" },
        tickets: { secret: "tickets_key", upstream: "https://api.test/base", methods: ["get"], paths: ["/v1/open"] },
      },
      automation: "scheduled",
      jobs: {
        ask: { prompt: "Hello." },
        fetch: {
          command: [
            "sh",
            "-c",
            `${CURL} https://allowed.test/ >fetched; ! ${CURL} --noproxy '*' http://${NET.public}/`,
          ],
        },
      },
      ...alpha,
    },
    beta: {},
    gamma: {
      egress: [],
      apis: {
        limited: {
          secret: "tickets_key",
          upstream: "https://api.test",
          header: "X-Token",
          requestsPerMinute: 2,
          port: 7700,
        },
        misnamed: { secret: "tickets_key", upstream: "https://other.test" },
        untrusted: {
          secret: "tickets_key",
          upstream: "https://api.test",
          ca: readFileSync(host.path("/srv/net/stranger.pem"), "utf8"),
        },
        openai: { secret: "model_key", upstream: "http://localhost:8900" },
      },
      harness: "codex",
      harnessSettings: { codex: { features: { plugins: false }, analytics: { enabled: false } } },
    },
  },
});

async function startServers() {
  await host.sh(`systemd-run --quiet node ${MOCK_MODEL} 8900 /root/requests
    systemd-run --quiet --unit=db --uid=nobody -p NetworkNamespacePath=/run/netns/net -p RuntimeDirectory=db sh -c 'cp -r /srv/db /run/db/data && chmod 700 /run/db/data && exec ${POSTGRES}/bin/postgres -D /run/db/data -h "*" -k /run/db'`);
  await host.until(PSQL, 20).catch(async () => expect.fail(await host.sh("journalctl -u db -n 20")));
}
const status = (user: string, args: string) =>
  host.as(user, `curl -s -o /dev/null -w '%{http_code}' --max-time 15 ${args} || true`);
const TICKETS = '-H "Authorization: Bearer $TICKETS_API_KEY" $TICKETS_BASE_URL';

beforeAll(async () => {
  await host.boot([HARNESSES, POSTGRES, `${PROJECT}/test/support`].map((path) => `--bind-ro=${path}`));
  await host.addHumans("ops_one");
  await addInternet(host);
  await host.sh(`ln -s ${HARNESSES}/node_modules/{@anthropic-ai/claude-code-linux-*4/claude,.bin/codex} /usr/local/bin
    install -d -o nobody /srv/db; runuser -u nobody -- ${POSTGRES}/bin/initdb --no-sync -A trust /srv/db >/dev/null
    echo 'host all all all trust' >>/srv/db/pg_hba.conf
    nft -f - <<<'table inet mine { chain output { type filter hook output priority 0; tcp dport 9 drop; }; }'`);
  await startServers();
});
afterAll(() => host.stop());

/** Each works for a brain with no limit, and none reaches a server from alpha. */
const WAYS_OUT = [
  `${CURL} https://denied.test/`,
  `${CURL} http://denied.test/`,
  `${CURL} http://allowed.test:8080/`,
  `${CURL} http://notallowed.test/`,
  `${CURL} http://inside.allowed.test/`,
  `${CURL} http://twofaced.allowed.test/`,
  `${CURL} http://${NET.public}/`,
  `${CURL} --noproxy '*' http://${NET.public}/`,
  `${CURL} --noproxy '*' http://${NET.private}/`,
  `${CURL} 'http://[${NET.public6}]/'`,
  `${CURL} --noproxy '*' 'http://[${NET.public6}]/'`,
  "getent ahostsv4 leak.denied.test",
  `echo >/dev/tcp/127.0.0.1/8900`,
  `echo >/dev/tcp/127.0.0.1/22`,
];
const working = async (user: string, scripts: string[]) => {
  const lines = scripts.map((script, index) => `if (${script}) &>/dev/null; then echo ${index}; fi`);
  return (await host.as(user, lines.join("\n"))).split("\n").flatMap((index) => scripts[index] ?? []);
};

async function expectClosed() {
  const seen = await seenDuring(host, async () => expect(await working("alpha", WAYS_OUT)).toEqual([]));
  // The proxy looks up allowed names, and the gateway its upstreams.
  expect(seen.filter(({ dns }) => !/(\.allowed|^api|^other)\.test$/.test(dns))).toEqual([]);
  const ports = (await host.as("alpha", "echo ${TICKETS_BASE_URL##*:} ${https_proxy##*:}")).split(" ");
  for (const user of ["beta", "gamma", "ops_one"])
    expect(
      await working(
        user,
        ports.map((port) => `echo >/dev/tcp/127.0.0.1/${port}`),
      ),
    ).toEqual([]);
}

test("a host whose nftables does not work is refused before any change", async () => {
  host.write("/usr/local/sbin/nft", "#!/bin/sh\necho 'netlink: Protocol not supported' >&2; exit 1\n", 0o755);
  expect(await host.refuses(declaration(), "apply", values())).toMatch(/need nftables, which does not work/);
  await host.sh("rm /usr/local/sbin/nft");
});

test("so is one whose kernel does not know the owner flag", async () => {
  const nft = `#!/bin/sh
rules=$(cat); case $rules in *"flags owner"*) echo 'Error: Operation not supported' >&2; exit 1 ;; esac
echo "$rules" | /usr/sbin/nft "$@"`;
  host.write("/usr/local/sbin/nft", nft, 0o755);
  const refusal = await host.refuses(declaration(), "apply", values()).finally(() => host.sh("rm /usr/local/sbin/nft"));
  expect(refusal).toMatch(/need nftables' owner flag.*Linux 5\.13/);
});

describe("egress", () => {
  test("an allowed name works with curl and git, and a declared port with psql", async () => {
    await host.apply(declaration(), values());
    expect(await host.as("alpha", `${CURL} https://allowed.test/ http://www.allowed.test/; ${PSQL}`)).toBe(
      "served\nserved\n42",
    );
    expect(await host.as("alpha", "git clone -q https://git.allowed.test/repo.git; git -C repo log --format=%s")).toBe(
      "cloned",
    );
    expect(await host.sh(`horizon_aios run alpha fetch >/dev/null; cat ${R}/brains/alpha/fetched`)).toBe("served");
    expect(await working("gamma", [`${CURL} https://allowed.test/`, PSQL])).toEqual([]);
  });

  test("all else is closed to it, and open to a brain with no limit", async () => {
    await expectClosed();
    expect(await working("beta", WAYS_OUT)).toEqual(WAYS_OUT);
    expect(await host.sh("nft list table inet mine")).toContain("dport 9 drop");
  });

  test("it can answer a connection that was made to it, its own too", async () => {
    await host.sh(
      `systemd-run --quiet --uid=alpha node -e 'http.createServer((_, reply) => reply.end("answered")).listen(8100)'`,
    );
    await host.until("curl -s 127.0.0.1:8100 | grep -q answered", 10);
    expect(await host.can("alpha", `${CURL} 127.0.0.1:8100`)).toBe(true);
  });
});

describe("the gateway", () => {
  const requests = () =>
    readFileSync(host.path("/root/requests"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));

  test("Claude Code gets a streamed answer, from su and from a job, and the API the real key", async () => {
    expect(await must(host.exec(["su", "-", "alpha", "-c", "claude -p Hello. </dev/null"]))).toBe("Done.");
    await host.sh("horizon_aios run alpha ask");
    expect(requests().map(({ headers, body }) => [headers["x-api-key"], body.stream])).toEqual(
      Array(2).fill([KEYS.model_key, true]),
    );
  });

  test("so does Codex", async () => {
    expect(await host.as("gamma", "codex exec --skip-git-repo-check Hello. </dev/null")).toBe("Done.");
    expect(requests().at(-1).headers.authorization).toBe(`Bearer ${KEYS.model_key}`);
  });

  test.each([
    {
      user: "alpha",
      api: '-H "x-api-key: $ANTHROPIC_API_KEY" ${ANTHROPIC_BASE_URL}/v1',
      passed: ["POST /messages?beta=true", "POST /messages/count_tokens", "GET /models", "GET /models/claude-x"],
      refused: ["GET /messages/batches", "POST /messages/batches", "GET /messages/batches/1/results", "GET /messages"],
    },
    {
      user: "gamma",
      api: '-H "authorization: Bearer $OPENAI_API_KEY" ${OPENAI_BASE_URL}',
      passed: [
        ...["chat/completions", "embeddings", "responses/compact", "responses/input_tokens"].map(
          (one) => `POST /${one}`,
        ),
        ...["GET /responses", "GET /models", "GET /models/ft:gpt:acme::1"],
      ],
      refused: [
        ...["GET /chat/completions", "GET /chat/completions/1", "POST /chat/completions/1", "POST /chat/completions/"],
        ...["GET /responses/1", "GET /responses/1/input_items", "POST /responses/1/cancel", "GET /responses/compact"],
      ],
    },
  ])("the preset of $user passes its exact calls, and no other", async ({ user, api, passed, refused }) => {
    const calls = [...passed, ...refused, "POST /models", "GET /models/", "GET /models/a/b", "DELETE /models/a"];
    const script = calls.map((call) => {
      const [method, path] = call.split(" ");
      const body = method === "POST" ? `-d '{"messages": []}'` : "";
      return `curl -s -o /dev/null -w '%{http_code}\\n' -X ${method} ${body} ${api}'${path}'`;
    });
    const codes = (await host.as(user, script.join("\n"))).split("\n");
    // The mock answers 404 to the calls that it does not know.
    expect(calls.filter((_, index) => /200|404/.test(codes[index]))).toEqual(passed);
    expect(codes.slice(passed.length)).toEqual(calls.slice(passed.length).map(() => "403"));
  });

  test("nothing that the brain can read holds a key", async () => {
    const forms = [KEYS.model_key, "real-tickets", btoa(KEYS.model_key), btoa("Bearer real-tickets").slice(0, 24)];
    host.write("/srv/forms", forms.join("\n"));
    const places = `/etc /opt /run /var /tmp /home /root /usr/local ${R}/brains/alpha /proc/[0-9]*/{cmdline,environ}`;
    const search = `grep -rlsF -D skip -f /srv/forms --exclude-dir={horizon-iac-lab,journal} ${places} || true`;
    expect(await host.as("alpha", search)).toBe("");
    expect(await host.sh(search)).toContain("gateway.cfg");
    expect(await host.sh("journalctl --no-pager | grep -cFf /srv/forms || true")).toBe("0");
  });

  test("it verifies the upstream, adds the key as it is, and keeps to the methods and prefixes", async () => {
    const seen = await seenDuring(host, async () => {
      expect(
        await status("alpha", `-H 'X-HTTP-Method-Override: DELETE' -H 'Host: denied.test' ${TICKETS}/v1/open/7?q=1`),
      ).toBe("200");
      for (const path of [
        "/v1/closed",
        "/v1/opened",
        "/v1/open/../closed",
        "/v1/open/%2E%2e/closed",
        "/v1/open/..%2fclosed",
        "/v1/open/..%252f",
        "/v1/open?_method=DELETE",
      ])
        expect(await status("alpha", `--path-as-is ${TICKETS}'${path}'`), path).toBe("403");
      expect(await status("alpha", `-X DELETE ${TICKETS}/v1/open`)).toBe("403");
      expect(await status("alpha", "-H 'Authorization: Bearer guess' $TICKETS_BASE_URL/v1/open")).toBe("401");
      const untrusted = ["MISNAMED", "UNTRUSTED"].map((name) =>
        status("gamma", `-H "x-api-key: $${name}_API_KEY" $${name}_BASE_URL/`),
      );
      expect(await Promise.all(untrusted)).toEqual(["503", "503"]);
    });
    const [request, ...others] = seen.filter(({ url }) => url);
    expect(others).toEqual([]);
    expect(request).toMatchObject({
      url: "/base/v1/open/7?q=1",
      headers: { host: "api.test", authorization: `Bearer ${KEYS.tickets_key.trim()}` },
    });
    expect(JSON.stringify(request)).not.toMatch(/horizon-aios|DELETE/);
  });

  test("a rate limit holds", async () => {
    const call = () => status("gamma", '-H "X-Token: $LIMITED_API_KEY" http://127.0.0.1:7700/');
    expect([await call(), await call(), await call()]).toEqual(["200", "200", "429"]);
  });

  test("a stream passes unbuffered, and a rotation drops neither it nor any other request", async () => {
    const stream = host.as("alpha", `${CURL} --max-time 99 -N ${TICKETS}/v1/open/stream >streamed; cat streamed`);
    await host.until(`grep -qs first ${R}/brains/alpha/streamed`);
    const seen = await seenDuring(host, async () => {
      const load = host.as(
        "alpha",
        `until [ -e enough ]; do ${CURL} --rate 100/s ${TICKETS}/v1/open/[1-20] >/dev/null; done`,
      );
      await host.apply(declaration(), values({ tickets_key: "rotated" }));
      await host.as("alpha", `touch enough; ${CURL} ${TICKETS}/v1/open/release`);
      await load;
    });
    expect(await stream).toBe("first\nlast");
    const keys = seen.filter(({ url }) => url).map(({ headers }) => headers.authorization);
    expect([keys[0], keys.at(-1)]).toEqual([`Bearer ${KEYS.tickets_key.trim()}`, "Bearer rotated"]);
    await host.apply(declaration(), values());
  });
});

test("each request is a chained record with no key, and the denied hosts are ready to paste", async () => {
  const records = await host.records("network");
  const brief = records.map(
    ({ source, event, brain, destination, verdict }) => `${source} ${event} ${brain} ${destination} ${verdict}`,
  );
  for (const line of [
    "egress alpha allowed.test:443 allowed",
    "egress alpha denied.test:443 denied",
    "egress gamma allowed.test:443 denied",
    "api_request alpha api.test:443 allowed",
    "api_request alpha api.test:443 denied",
  ])
    expect(brief).toContain(`Horizon.AIOS ${line}`);
  expect(JSON.stringify(records)).not.toMatch(/real-|rotated|horizon-aios-|q=1|Hello|probe/);
  await host.sh("horizon_aios audit --verify");
  const listed = JSON.parse(/egress: (.*)/.exec(await host.sh("horizon_aios audit --denied --brain alpha"))[1]);
  expect(listed).toEqual(
    expect.arrayContaining(["denied.test", "allowed.test:8080", `${NET.private}:80`, `[${NET.public6}]:80`]),
  );
  await host.apply(declaration({ egress: [...listed, "*.allowed.test"] }), values());
  expect(await working("alpha", WAYS_OUT)).toEqual(WAYS_OUT);
});

test("revoking a name ends the tunnel to it", async () => {
  const stream = host.login("alpha", "curl -sN --max-time 60 https://denied.test/stream >tunnelled");
  await host.until(`grep -qs first ${R}/brains/alpha/tunnelled`);
  await host.apply(declaration(), values());
  const TIMED_OUT = 28;
  expect([0, TIMED_OUT]).not.toContain((await stream).status);
});

describe("when a part fails", () => {
  test("a gateway that stalls for longer than one probe waits is still proven", async () => {
    await host.sh("systemctl kill --signal=STOP horizon_aios_gateway");
    const verified = host.run(declaration(), "verify");
    await host.until("ss -Hltn | grep -q '^LISTEN *[1-9]'");
    await host.sh("sleep 7; systemctl kill --signal=CONT horizon_aios_gateway");
    expect((await verified).proof).toMatchObject({ verdict: "isolated", untried: [] });
  });

  test("with the proxies stopped all stays closed, nobody can pose as them, and verify says so", async () => {
    await host.sh("systemctl stop 'horizon_aios_proxy*' horizon_aios_gateway");
    await host.sh(
      `systemd-run --quiet --unit=poser --uid=beta node -e 'http.createServer((_, reply) => reply.end()).listen(7700)'`,
    );
    await host.until("ss -ltn | grep -q :7700");
    expect(await host.can("gamma", `${CURL} --max-time 1 127.0.0.1:7700`)).toBe(false);
    await host.sh("systemctl stop poser");
    await expectClosed();
    const { proof } = await host.run(declaration(), "verify");
    expect(proof).toMatchObject({ verdict: "not-proven", findings: [] });
    expect(proof.untried.map(({ who, what }) => `${who} ${what}`).join()).toMatch(
      /alpha .*its proxy.*alpha .*its gateway/,
    );
    await host.apply(declaration(), values());
  });

  test("with the firewall stopped and its rules flushed no job starts, the token still guards, and verify says so", async () => {
    await host.sh(`systemctl stop horizon_aios_firewall; nft flush ruleset; rm ${R}/brains/alpha/fetched`);
    for (const command of ["run alpha fetch", "shell alpha -- touch fetched"])
      expect((await host.exec(["sh", "-c", `horizon_aios ${command}`])).status).not.toBe(0);
    expect(await host.can("alpha", "ls fetched")).toBe(false);
    expect(await status("beta", '-H "X-Token: guess" 127.0.0.1:7700')).toBe("401");
    const { proof } = await host.run(declaration(), "verify");
    expect(proof.findings.map(({ who, access, path }) => `${who} ${access} ${path}`)).toEqual(
      expect.arrayContaining([
        "- firewall inet horizon_aios",
        "alpha connect 127.0.0.1 by tcp",
        "alpha connect ::1 by udp",
        expect.stringMatching(/^beta connect port \d+ of alpha/),
      ]),
    );
    expect((await host.apply(declaration(), values())).changes.map(({ action }) => action)).toEqual([
      "load-firewall",
      "restart-units",
    ]);
    await host.sh("horizon_aios shell alpha -- true");
  });

  test("a rule added by hand is drift, and a violation once the guard is stopped", async () => {
    const open = `nft insert rule inet horizon_aios brain_alpha ip daddr ${NET.public} accept`;
    await host.sh(open);
    await expectClosed();
    expect((await host.run(declaration(), "verify")).status).toBe(0);
    expect((await host.run(declaration(), "plan")).changes).toMatchObject([{ action: "load-firewall" }]);
    await host.sh(`systemctl stop horizon_aios_firewall; ${open}`);
    expect((await host.run(declaration(), "verify")).proof.findings).toMatchObject([
      { access: "firewall", seen: "different" },
    ]);
    await host.apply(declaration(), values());
  });

  test("a resolver on a Unix socket is closed to jobs, and named for logins", async () => {
    await host.sh(
      `mkdir -p /run/nscd; systemd-run --quiet --unit=resolver -p UMask=0 node -e 'net.createServer((one) => one.destroy()).listen("/run/nscd/socket")'`,
    );
    await host.until("test -S /run/nscd/socket");
    const ask = `node -e 'net.connect("/run/nscd/socket", () => process.exit())'`;
    expect(await host.can("alpha", ask)).toBe(true);
    expect((await host.exec(["sh", "-c", `horizon_aios shell alpha -- ${ask}`])).err).toMatch(/EACCES|ECONNREFUSED/);
    expect((await host.run(declaration(), "verify")).notices.join()).toContain("/run/nscd/socket");
    await host.sh("systemctl stop resolver; rm -r /run/nscd");
  });

  test("after a reboot all is as it was", async () => {
    await host.reboot();
    await startInternet(host);
    await startServers();
    await host.until("systemctl is-active horizon_aios_proxy-0 && systemctl is-active horizon_aios_gateway");
    await expectClosed();
    expect(await host.as("alpha", `${CURL} https://allowed.test/; ${CURL} --retry 9 ${TICKETS}/v1/open; ${PSQL}`)).toBe(
      "served\nserved\n42",
    );
    expect(await status("alpha", `${TICKETS}/v1/closed`)).toBe("403");
    expect((await host.run(declaration(), "plan")).changes).toEqual([]);
  });
});

test("a value that cannot serve is refused, and removing the lines leaves nothing behind", async () => {
  const bad = { secrets: { ...KEYS, model_key: "one\nbind :80" }, params: { database: "*" } };
  const refusal = await host.refuses(declaration(), "apply", bad);
  expect(refusal).toMatch(/secret: its value is not valid in a header[^]*the param "database" would allow everything/);
  expect(refusal).not.toContain("bind");

  await host.apply({ humans: ["ops_one"], brains: { alpha: {} } });
  expect(
    await host.sh(
      "nft list tables; ls /etc/horizon_aios /run/*.fifo /etc/systemd/system{,/*.wants} 2>/dev/null || true; cat /etc/passwd /etc/group; ps -eo comm",
    ),
  ).not.toMatch(/inet horizon|^(network|squid|haproxy)$|horizon_aios_(proxy|gateway|firewall|network)/m);
  expect(await host.as("alpha", `${CURL} https://denied.test/`)).toBe("served");
});
