import { readFileSync } from "node:fs";
import type { LabHost } from "../support/lab-host";
import { addInternet, NET } from "../support/lab-internet";
import { PROJECT } from "../support/shell";
import { Samples, TRIES } from "./samples";

const NGINX = `daemon off; pid /run/peer.pid; events {} http {
  upstream api { server api.test:443; keepalive 8; }
  server { listen 127.0.0.1:7001; access_log /run/peer.log; location / {
    proxy_pass https://api; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
    proxy_set_header Connection ""; proxy_set_header Host api.test; proxy_set_header Authorization "Bearer key";
    proxy_ssl_verify on; proxy_ssl_name api.test; proxy_ssl_trusted_certificate /etc/ssl/certs/ca-certificates.crt; } } }`;
const TINYPROXY = 'Port 7002\nListen 127.0.0.1\nLogFile "/run/peer-tiny.log"\nLogLevel Connect\n';

/** Our gateway and proxy as deployed, beside direct requests and the other candidates, to one TLS upstream. */
export async function gateway(host: LabHost) {
  await addInternet(host);
  await host.sh(`echo '${NET.public} api.test' >>/etc/hosts`);
  const alpha = {
    egress: ["api.test", NET.public, "127.0.0.1:7001-7002"],
    apis: { bench: { secret: "key", upstream: "https://api.test" } },
  };
  await host.apply({ brains: { alpha } }, { secrets: { key: "key" } });
  host.write("/srv/nginx.conf", NGINX);
  host.write("/srv/tinyproxy.conf", TINYPROXY);
  host.write("/srv/latency.cjs", readFileSync(`${PROJECT}/test/bench/latency.cjs`));
  await host.sh(
    "systemd-run -q --unit=nginx-peer nginx -c /srv/nginx.conf; systemd-run -q --unit=tinyproxy-peer tinyproxy -d -c /srv/tinyproxy.conf",
  );
  await host.until("ss -ltn | grep -c :700[12] | grep -q 2");

  const [base, token, proxy] = (await host.as("alpha", "echo $BENCH_BASE_URL $BENCH_API_KEY ${https_proxy##*:}")).split(
    " ",
  );
  const url = "https://api.test/";
  const groups = [
    [
      2000,
      [
        { name: "Direct", url },
        {
          name: "Our gateway (HAProxy)",
          url: `${base}/`,
          headers: { authorization: `Bearer ${token}` },
          unit: "horizon_aios_gateway",
        },
        { name: "nginx", url: "http://127.0.0.1:7001/", unit: "nginx-peer" },
      ],
    ],
    [
      300,
      [
        { name: "Direct, a new connection each", url, fresh: true },
        { name: "Our proxy (Squid), the same", url, proxy: Number(proxy), unit: "horizon_aios_proxy-0" },
        { name: "tinyproxy, the same", url, proxy: 7002, unit: "tinyproxy-peer" },
      ],
    ],
  ];
  const samples = new Samples();
  for (let round = 0; round < TRIES; round++) {
    for (const [count, ways] of groups) {
      const times = JSON.parse(
        await host.as(
          "alpha",
          `NODE_EXTRA_CA_CERTS=/srv/net/ca.pem node /srv/latency.cjs '${JSON.stringify(ways)}' ${count}`,
        ),
      );
      for (const [index, { name, unit }] of ways.entries()) {
        const sorted = times[index].toSorted((a, b) => a - b);
        samples.add(name, "Median, ms", sorted[count >> 1]);
        samples.add(name, "p99, ms", sorted[Math.floor(count * 0.99)]);
        if (!unit) continue;
        const pss = `main=$(systemctl show -P MainPID ${unit}); for pid in $main $(pgrep -P $main); do cat /proc/$pid/smaps_rollup; done | awk '/^Pss:/ { sum += $2 } END { print sum / 1024 }'`;
        samples.add(name, "Memory, MB", Number(await host.sh(pss)));
      }
    }
  }
  samples.print("A request");
}
