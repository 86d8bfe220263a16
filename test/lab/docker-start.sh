#!/usr/bin/env bash
# Start a private Docker daemon at unix://STATE/docker.sock. Stop it with: sandbox.sh stop STATE
#   docker-start.sh STATE TOOLS      (TOOLS/bin is searched first; keep STATE short, sockets live there)
# Containers have no way out unless OUTBOUND=1, which needs slirp4netns.
set -euo pipefail
state=$(realpath -m "$1")
PATH=$(realpath "$2")/bin:$PATH
sandbox=$(dirname "$(realpath "$0")")/sandbox.sh

"$sandbox" start "$state"
trap 'tail -n 20 "$state"/log/*.log >&2; "$sandbox" stop "$state"' EXIT

if [[ ${OUTBOUND:-} == 1 ]]; then
  # User-space networking: no route or firewall rule outside. It stays in the caller's network,
  # but joins the sandbox's PID namespace so that it ends with the sandbox.
  pid=$(cat "$state/init.pid")
  nsenter --target "$pid" --pid setsid --fork slirp4netns --configure --mtu 65520 --disable-host-loopback \
    --netns-type path "/proc/$pid/ns/net" tap0 </dev/null >"$state/log/slirp4netns.log" 2>&1
  "$sandbox" run "$state" timeout 10 sh -c 'until ip route | grep -q default; do sleep 0.1; done'
fi

# The containerd that dockerd would start for itself leaves /opt/containerd behind.
cat >"$state/containerd.toml" <<END
version = 2
root = "$state/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.grpc.v1.cri"]
END
"$sandbox" spawn "$state" containerd containerd --config "$state/containerd.toml"

echo '{}' >"$state/daemon.json" # ignore the machine's own daemon settings
"$sandbox" spawn "$state" dockerd dockerd --config-file "$state/daemon.json" \
  --host "unix://$state/docker.sock" --data-root "$state/docker" --containerd /run/containerd/containerd.sock
for _ in {1..150}; do
  if docker --host "unix://$state/docker.sock" version &>/dev/null; then
    trap - EXIT
    echo "export DOCKER_HOST=unix://$state/docker.sock"
    exit
  fi
  sleep 0.2
done
exit 1
