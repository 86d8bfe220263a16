import type { LabHost } from "./lab-host";

/** A small repository in the shape of Horizon AIOS, at /srv/fork on the host. */
export function makeFork(host: LabHost) {
  return host.sh(`git config --system user.name Test; git config --system user.email test@example.com
    git init -q -b master /srv/fork; cd /srv/fork
    put() { mkdir -p "$(dirname "$1")"; printf '%b\\n' "$2" >"$1"; }
    put agents.md 'Our rules.'; put CLAUDE.md @agents.md; put .claude/CLAUDE.md @agents.md; put .claude/agents.md Ours.
    put README.md Fork; put .claude/local.agents.md Seed; put brains/template_brain/CLAUDE.md Template; put tools/lint/run Lint
    mkdir horizon_system; cd horizon_system
    put bin/hello '#!/bin/sh\\necho hello'; put sbin/harden.py 'privileged source'; put skills_sbin/doctor/SKILL.md Doctor
    put harness_configs/git/hooks/pre-commit '#!/bin/sh'; put harness_configs/git/hooks/commit-msg '#!/bin/sh'
    put documentation/old/page.md Old; ln -s hello bin/hi; chmod +x bin/hello
    git add -A ..; git commit -qm first; git tag v1`);
}
