import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { connect } from "node:tls";
import { COMPANION_VARIABLE, PROXY_PORT } from "../../targets/container/companion";
import type { Post } from "../audit/job-results";

/** Through the companion's proxy, which Node's own `fetch` knows nothing of before version 24. */
export const postByProxy: Post = async (url, { headers, body, signal }) => {
  const secure = url.protocol === "https:";
  const path = `${url.hostname}:${url.port || (secure ? 443 : 80)}`;
  const proxy = { host: process.env[COMPANION_VARIABLE], port: PROXY_PORT, agent: false };
  const asked = request({ ...proxy, method: "CONNECT", path, signal }).end();
  const [opened, tunnel] = (await once(asked, "connect")) as [IncomingMessage, Socket];
  try {
    if (opened.statusCode !== 200)
      throw new Error("refused", { cause: { code: `the egress proxy answered ${opened.statusCode}` } });
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const socket = secure ? connect({ socket: tunnel, host, servername: isIP(host) ? undefined : host }) : tunnel;
    const posted = request({
      createConnection: () => socket,
      method: "POST",
      path: url.pathname + url.search,
      headers: { ...headers, host: url.host },
      signal,
    }).end(body);
    const [{ statusCode: status = 0 }] = (await once(posted, "response")) as [IncomingMessage];
    posted.on("error", () => undefined).destroy();
    return { ok: status >= 200 && status < 300, status, body: null };
  } finally {
    tunnel.destroy();
  }
};
