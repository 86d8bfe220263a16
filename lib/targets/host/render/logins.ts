import { groupOfOperator } from "../../../model/principals";
import { BRAND } from "../../../posture/layout";
import { HOST } from "../host-paths";

const HEADER = `${BRAND}. Written by horizon-iac.`;

export function sshdConfig(denied: readonly string[], allowed: readonly string[]): string {
  const lines = denied.map((name) => `DenyUsers ${name}`);
  // The keys are root's, so that a brain cannot let anybody else in.
  for (const name of allowed) {
    lines.push(`Match User ${name}`, `  AuthorizedKeysFile ${HOST.sshKeys}/${name}`, "  AuthorizedKeysCommand none");
  }
  return [`# ${HEADER}`, ...lines, ""].join("\n");
}

/** Sudo lets every operator in at one door. The host script then checks which brains are theirs. */
export function sudoers(operators: readonly string[]): string {
  const subjects = operators.map((operator) => {
    const group = groupOfOperator(operator);
    return group === undefined ? `"${operator}"` : `"%${group}"`;
  });
  return `# ${HEADER}
Defaults!${HOST.command} env_reset, !setenv, secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
${subjects.map((subject) => `${subject} ALL=(root) NOPASSWD: ${HOST.command} operate *\n`).join("")}`;
}

export function operatorCommand(): string {
  return `#!/bin/sh
# ${HEADER} Run it with --help.
if [ "$(id -u)" = 0 ]; then exec ${HOST.command} "$@"; fi
if sudo -n true 2>/dev/null; then exec sudo -n ${HOST.command} "$@"; fi
exec sudo -n ${HOST.command} operate "$@"
`;
}

export function lingerBan(names: readonly string[]): string {
  return `// ${HEADER}
polkit.addRule(function (action, subject) {
  if (/^org\\.freedesktop\\.login1\\.set-(self|user)-linger$/.test(action.id) && ${JSON.stringify(names)}.indexOf(subject.user) >= 0) {
    return polkit.Result.NO;
  }
});
`;
}

const [BEGIN, END] = [`# ${BRAND} begin`, `# ${BRAND} end`];

/** `cron.deny` or `at.deny` with our block of names, and everybody else's lines as they were. */
export function withDenied(text: string, names: readonly string[]): string {
  const block = names.length > 0 ? [BEGIN, ...names, END, ""].join("\n") : "";
  const ours = new RegExp(`^${BEGIN}\\r?\\n[^]*?^${END}\\r?\\n?`, "m");
  if (ours.test(text)) return text.replace(ours, block);
  return block === "" ? text : text.replace(/(?<=[^\n])$/, "\n") + block;
}
