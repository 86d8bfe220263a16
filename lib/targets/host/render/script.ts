import { quote } from "shlex";
import { label } from "../../../core/faults";
import { BRAND } from "../../../core/layout";
import { fill } from "../../../core/template";
import { digestOf } from "../../../core/text";
import { networkProp, usesNetwork } from "../../../features/network/brain-network";
import type { Model } from "../../../model/model";
import { BOOT, HOST, NETWORK } from "../../paths";
import { hostRequirements, installMissing } from "../../shell/packages";
import HOST_SCRIPT from "./host-script.sh";

const MODEL_END = "\nHORIZON_AIOS_MODEL\n";
const END = "HORIZON_AIOS_RUNTIME";

/** What a script without its runtime prints. It then reads "+" and the runtime, or "-". */
export const HAS_RUNTIME = "horizon_aios: has the runtime";
export const WANTS_RUNTIME = "horizon_aios: wants the runtime";

const ONLY_TO_APPLY = `case "\${1:-}" in
    apply | adopt | restore) ;;
    *) stop "this host lacks$apt. Fix: install them, or run apply, which does." ;;
  esac`;

/**
 * In shell, so that it runs before any package is installed. A host that already has the proxies is not refused: its
 * administrator has made them work, and may need to revoke something.
 */
function refuseSelinux({ brains }: Model): string {
  const brain = brains.find(usesNetwork);
  if (!brain) return "";
  const problem = `${label("Brain", brain.name)}, ${networkProp(brain)}: SELinux is enforcing, and its stock policy keeps Squid and HAProxy from our ports and log`;
  const fix = "remove egress and API grants, or apply once after setenforce 0 and allow what the audit log then shows";
  return `if [ "\${1:-}" = apply ] || [ "\${1:-}" = plan ] && [ ! -e ${NETWORK.rules} ] && grep -qs 1 /sys/fs/selinux/enforce; then
  echo ${quote(`${BRAND}: ${problem}. Fix: ${fix}.`)} >&2
  exit 1
fi
`;
}

/** The self-contained host script: a preamble, the declaration and the runtime. It holds no secret and no param. */
export function renderScript(program: string, model: Model): string {
  return fill(HOST_SCRIPT, {
    ID: model.id,
    REFUSE_SELINUX: refuseSelinux(model),
    READY: BOOT.ready,
    INSTALL_MISSING: installMissing(hostRequirements(model), ONLY_TO_APPLY),
    MODEL: JSON.stringify(model),
    RUNTIME: program,
    END,
    COMMAND: HOST.command,
    COMPILED: HOST.compiled,
    HAS_RUNTIME,
    WANTS_RUNTIME,
  });
}

/** Parts a script from its runtime, which is nearly all of its size and which most hosts already have. */
export function splitScript(script: string): { head: string; runtime: Buffer } {
  const start = script.indexOf(MODEL_END) + MODEL_END.length;
  const runtime = Buffer.from(script.slice(start, script.lastIndexOf(END)));
  return { head: `${script.slice(0, start)}${digestOf(runtime)} ${runtime.length}\n${END}\n`, runtime };
}

const RELAY_MARK = "\n// The relay, in base64: ";

/** As a comment, the relay costs the runtime no time to load. */
export const withRelay = (program: string, relay: string): string =>
  `${program}${RELAY_MARK}${Buffer.from(relay).toString("base64")}`;

export function relayOf(program: string): string {
  const start = program.lastIndexOf(RELAY_MARK);
  return start < 0 ? "" : Buffer.from(program.slice(start + RELAY_MARK.length), "base64").toString();
}

/** The declaration that a host script holds, as JSON. */
export const modelTextOf = (script: string): string | undefined =>
  /\n(\{[^\n]*)\nHORIZON_AIOS_MODEL\n/.exec(script)?.[1];
