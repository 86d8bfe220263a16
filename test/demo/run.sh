#!/usr/bin/env bash
# Deploys stacks/host to a throw-away host with a real `pulumi up`, tries the isolation, and cleans up.
# It never provisions this machine.
set -euo pipefail
# shellcheck source=test/lab/setup.sh
source "$(dirname "$0")/../lab/setup.sh"
need_node
work=$(mktemp -d)
trap 'cd /; [[ ! -e $work/host/nspawn.pid ]] || "$project/test/lab/host.sh" down "$work/host"; rm -rf --one-file-system "$work"' EXIT

if ((EUID != 0)); then
  node dist/lib/cli/main.js synth stacks/host/horizon.config.ts --target host --out "$work" >/dev/null
  cat "$work/commands.txt"
  say "Those are the commands that stacks/host compiles to."
  say "To see them run, this must boot a throw-away host, which needs root on Debian: sudo env \"PATH=\$PATH\" $0"
  exit
fi
need_demo

say "Booting a throw-away host"
port=$(node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })')
test/lab/host.sh up "$HORIZON_LAB_ROOTFS" "$work/host" "$port"
on_host() { ssh -F none -i "$work/host/key" -p "$port" -o "UserKnownHostsFile=$work/host/known_hosts" root@127.0.0.1 "$@"; }

say "pulumi up"
mkdir "$work/state" "$work/node_modules"
ln -s "$project"/node_modules/{@pulumi,@types,constructs,typescript} "$work/node_modules/"
ln -s "$project" "$work/node_modules/horizon-iac"
cp -r stacks/host "$work/stack"
cd "$work/stack"
export PULUMI_BACKEND_URL=file://$work/state PULUMI_HOME=$work/pulumi PULUMI_CONFIG_PASSPHRASE=demo PULUMI_SKIP_UPDATE_CHECK=true
pulumi stack init demo
pulumi config set-all --plaintext host=127.0.0.1 --plaintext "port=$port" \
  --plaintext "hostKey=$(<"$work/host/root/etc/ssh/ssh_host_ed25519_key.pub")"
pulumi config set --secret privateKey <"$work/host/key"
pulumi up --yes --skip-preview --non-interactive

say "As the brain code_review"
on_host 'echo "The backend API." >/opt/aios/projects/backend-api/README.md'
try() {
  local expected=$1 seen=allowed output
  output=$(on_host "su - code_review -c '$2'" 2>&1) || seen=refused
  printf '%-8s $ %s\n           %s\n' "$seen" "$2" "$output"
  [[ $seen == "$expected" ]] || stop "That should have been $expected."
}
try allowed "cat backend-api/README.md"
try refused "touch backend-api/new-file"
try refused "ls /opt/aios/projects/handbook"
try refused "ls /opt/aios/brains/docs_writer"
try refused "ls /opt/aios/horizon_system/logs"
try refused "rm -f brain_core.md"

say "The whole proof"
on_host horizon_aios verify

say "pulumi destroy"
pulumi destroy --yes --skip-preview --non-interactive >/dev/null
say "Done. Removing the host."
