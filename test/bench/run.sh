#!/usr/bin/env bash
# Prints the figures of docs/performance.md. Name the benchmarks to run, or none for all.
# The lab hosts run Debian 12, or with DEBIAN=13 that.
set -euo pipefail
# shellcheck source=test/lab/setup.sh
source "$(dirname "$0")/../lab/setup.sh"
need_node
need_lab
apt_install ansible-core
[[ ${DEBIAN:-} != 13 ]] || HORIZON_LAB_ROOTFS=$HORIZON_LAB_TRIXIE
exec node test/lab/run-ts.cjs test/bench/main.ts "$@"
