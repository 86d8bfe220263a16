const { createReadStream, existsSync } = require("node:fs");
const { createServer } = require("node:http");

/* A lab host has no network. This serves its npm the real packages that the lab installed, from npm's own cache. */

const [port, folder] = process.argv.slice(2);
const { packages } = require(`${folder}/package-lock.json`);

createServer((request, response) => {
  const [, name, wantsTarball] = /^\/(.*?)(\.tgz)?$/.exec(decodeURIComponent(request.url));
  const manifest = `${folder}/node_modules/${name}/package.json`;
  if (!existsSync(manifest)) return response.writeHead(404).end("{}");
  const { version, integrity } = packages[`node_modules/${name}`];
  const hex = Buffer.from(integrity.replace("sha512-", ""), "base64").toString("hex");
  const content = `${folder}/cache/_cacache/content-v2/sha512/${hex.replace(/^(..)(..)/, "$1/$2/")}`;
  if (wantsTarball) return createReadStream(content).pipe(response);
  const dist = { integrity, tarball: `http://127.0.0.1:${port}/${name}.tgz` };
  response.end(JSON.stringify({ name, versions: { [version]: { ...require(manifest), dist } } }));
}).listen(Number(port), "127.0.0.1");
