#!/usr/bin/env bash
# tools.sh MAJOR: installs that Node and pnpm in the lab, and prints the folders to put first on PATH.
set -euo pipefail
# shellcheck source=test/lab/setup.sh
source "$(dirname "$0")/../lab/setup.sh"
node=$HORIZON_LAB/node$1
pnpm_version=12.30.1
pnpm=$HORIZON_LAB/pnpm-$pnpm_version

conda_install "$node" "nodejs=$1" || stop "The package's tests take Node from conda-forge. Install micromamba, and run this again."
[[ -e $pnpm/bin/pnpm ]] || npm install --global --prefix "$pnpm" --loglevel=error "pnpm@$pnpm_version" >&2
echo "$node/bin:$pnpm/bin"
