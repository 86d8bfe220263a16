const http = require("node:http");
const https = require("node:https");
const tls = require("node:tls");

/* Prints, for each way to the upstream, the milliseconds of each request. The ways take turns. */

const ways = JSON.parse(process.argv[2]);
const COUNT = Number(process.argv[3]);
const body = JSON.stringify({ prompt: "x".repeat(2000) });
const agents = ways.map(({ url }) => new (url.startsWith("https") ? https : http).Agent({ keepAlive: true }));

/** A forward proxy only matters while a connection is made, so such a way makes one for each request. */
const tunnel = (port) =>
  new Promise((done, fail) => {
    const request = http.request({ host: "127.0.0.1", port, method: "CONNECT", path: "api.test:443", agent: false });
    request
      .on("connect", (_, socket) => done(socket.setNoDelay()))
      .on("error", fail)
      .end();
  });

async function call({ url, headers, proxy, fresh }, agent) {
  const socket = proxy && (await tunnel(proxy));
  const options = socket
    ? { createConnection: () => tls.connect({ socket, servername: "api.test" }) }
    : { agent: fresh ? false : agent };
  await new Promise((done, fail) => {
    const request = (url.startsWith("https") ? https : http).request(url, { method: "POST", headers, ...options });
    request.on("response", (response) =>
      response.statusCode === 200
        ? response.resume().on("end", done)
        : fail(new Error(`${url}: ${response.statusCode}`)),
    );
    request.on("error", fail).end(body);
  });
}

(async () => {
  const times = ways.map(() => []);
  for (let round = -COUNT / 10; round < COUNT; round++) {
    for (const [index, way] of ways.entries()) {
      const started = process.hrtime.bigint();
      await call(way, agents[index]);
      if (round >= 0) times[index].push(Number(process.hrtime.bigint() - started) / 1e6);
    }
  }
  console.log(JSON.stringify(times));
  for (const agent of agents) agent.destroy();
})();
