import { readFileSync } from "node:fs";
import type { LabHost } from "./lab-host";
import { PROJECT } from "./shell";

/** Addresses that are kept for documentation. They lead only to a namespace inside the lab host. */
export const NET = { public: "203.0.113.2", public6: "2001:db8::2", private: "10.9.0.2" };

/** Gives a lab host an internet of its own, with DNS, web servers and an authority that the host trusts. */
export async function addInternet(host: LabHost) {
  await host.sh(`mkdir -p /srv/net; cd /srv/net
    certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -keyout $1.key -out $1.pem -subj /CN=$1 "\${@:2}" 2>/dev/null; }
    certify ca; certify stranger
    certify server -CA ca.pem -CAkey ca.key -addext 'subjectAltName=DNS:*.allowed.test,DNS:allowed.test,DNS:denied.test,DNS:api.test' -addext basicConstraints=CA:false
    cat ca.pem >>/etc/ssl/certs/ca-certificates.crt
    git init -q -b main work; git -C work -c user.name=Test -c user.email=test@example.com commit -qm cloned --allow-empty
    git clone -q --bare work repo.git; git -C repo.git update-server-info
    rm -f /etc/resolv.conf; echo 'nameserver ${NET.public}' >/etc/resolv.conf
    echo '${NET.private} inside.allowed.test' >>/etc/hosts`);
  host.write("/srv/net/servers.cjs", readFileSync(`${PROJECT}/test/support/internet-servers.cjs`));
  await startInternet(host);
}

/** Again after a reboot. */
export async function startInternet(host: LabHost) {
  await host.sh(`ip link del out 2>/dev/null || true; ip netns add net; ip link add out type veth peer name in netns net
    ip addr add 203.0.113.1/24 dev out; ip addr add 10.9.0.1/24 dev out; ip addr add 2001:db8::1/64 dev out nodad; ip link set out up
    ip netns exec net sh -ec 'ip addr add ${NET.public}/24 dev in; ip addr add ${NET.private}/24 dev in; ip addr add ${NET.public6}/64 dev in nodad; ip link set in up; ip link set lo up'
    systemd-run --quiet --property=NetworkNamespacePath=/run/netns/net node /srv/net/servers.cjs /srv/net`);
  await host.until(`curl -s http://${NET.public}/ && curl -s 'http://[${NET.public6}]/'`);
}

/** What reached the servers during `work`. */
export async function seenDuring(host: LabHost, work: () => Promise<unknown>) {
  host.write("/run/seen", "");
  await work();
  const lines = readFileSync(host.path("/run/seen"), "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
