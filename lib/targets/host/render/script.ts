import type { Model } from "../../../model/model";
import { BRAND } from "../../../posture/layout";
import { BOOT } from "../../boot-paths";
import { hostRequirements, installMissing } from "./packages";

/** In ES5, so that a Node that is too old can still say so. */
const LOADER = `
if (parseInt(process.versions.node, 10) < 18) {
  console.error("${BRAND}: this host has Node " + process.version + ". Fix: install Node 18 or later on it.");
  process.exit(1);
}
var read = require("fs").readFileSync, program = read(3, "utf8"), loaded = {};
require("vm").compileFunction(program, ["module", "require"], { filename: "horizon_aios_runtime.js" })(loaded, require);
loaded.exports.main(program, JSON.parse(read(4, "utf8")), process.argv.slice(1));
`;

const ONLY_TO_APPLY = `case "\${1:-}" in
    apply | adopt) ;;
    *) stop "this host lacks$apt. Fix: install them, or run apply, which does." ;;
  esac`;

/**
 * The self-contained host script: a preamble, the runtime, and the declaration. It holds no secret and no param.
 * V8 gets one helper thread, as each change of account in the proof must interrupt every thread.
 */
export function renderScript(program: string, model: Model): string {
  return `#!/bin/sh
# ${BRAND} host script for the install "${model.id}". Written by horizon-iac. Run it with --help.
set -eu
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\${PATH:+:$PATH}"
if [ "\${1:-}" = apply ] && [ -x ${BOOT.ready} ]; then ${BOOT.ready} >&2 </dev/null; fi
${installMissing(hostRequirements(model), ONLY_TO_APPLY)}
exec node --title=horizon_aios_provision --v8-pool-size=1 -e '${LOADER}' -- "$@" 4<<'HORIZON_AIOS_MODEL' 3<<'HORIZON_AIOS_RUNTIME'
${JSON.stringify(model)}
HORIZON_AIOS_MODEL
${program}HORIZON_AIOS_RUNTIME
`;
}
