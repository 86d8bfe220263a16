import { unique } from "../../../model/collections";
import { quoted } from "../../../model/faults";
import { groupOfOperator } from "../../../model/principals";
import { HOST } from "../host-paths";
import { lingerBan, operatorCommand, sshdConfig, sudoers, withDenied } from "../render/logins";
import { plain, ROOT } from "../state/permissions";
import type { NodeSet } from "./node-set";
import type { Context, Identities } from "./types";

/** Who may become a brain, and how. */
export function addLogins(context: Context, { brains }: Identities, nodes: NodeSet): void {
  const { facts, about, faults, notices } = context;
  nodes.systemFile(about, HOST.operatorCommand, operatorCommand(), 0o755, "discard");
  for (const brain of brains) {
    for (const operator of brain.model.operators) {
      const group = groupOfOperator(operator);
      if (group === undefined ? facts.users.has(operator) : facts.groups.has(group)) continue;
      faults.push({
        construct: brain.about,
        field: "operators",
        problem: `the host knows no ${quoted(operator)}`,
        fix: "create it first, or remove it",
      });
    }
  }
  const operators = unique(brains.flatMap(({ model }) => model.operators)).sort();
  if (operators.length > 0) nodes.systemFile(about, HOST.sudoers, sudoers(operators), 0o440);

  const sshd = facts.read("/etc/ssh/sshd_config");
  if (sshd === undefined || brains.length === 0) return;
  if (!/^\s*Include\s.*sshd_config\.d\/\*/im.test(sshd)) {
    notices.push("sshd_config does not include sshd_config.d/*.conf, so sshd does not refuse brains. Add that line.");
  }
  const allowed = brains.filter(({ model }) => model.sshKeys.length > 0);
  const denied = brains.filter(({ model }) => model.sshKeys.length === 0);
  nodes.systemFile(
    about,
    HOST.sshd,
    sshdConfig(
      denied.map(({ name }) => name),
      allowed.map(({ name }) => name),
    ),
  );
  if (allowed.length > 0) nodes.systemFolder(about, HOST.sshKeys, 0o711);
  for (const brain of allowed)
    nodes.fileOfAccount(brain, `${HOST.sshKeys}/${brain.name}`, `${brain.model.sshKeys.join("\n")}\n`);
}

/** Keeps the tier `none` away from cron, at and lingering. With no brains, it takes our lines out again. */
export function addSchedulerBans({ model, facts, about }: Context, nodes: NodeSet): void {
  const names = model.brains.filter(({ automation }) => automation === "none").map(({ name }) => name);
  if (names.length > 0 && facts.stat("/etc/polkit-1/rules.d")) nodes.systemFile(about, HOST.polkit, lingerBan(names));

  // Except for Debian's cron, having no deny file keeps everybody out, and making one would let them in.
  const absent = {
    "/etc/cron.deny": facts.read("/etc/debian_version") === undefined ? undefined : "",
    "/etc/at.deny": undefined,
  };
  for (const [path, initial] of Object.entries(absent)) {
    const stat = facts.stat(path);
    const text = stat ? facts.read(path) : initial;
    if (text === undefined || withDenied(text, names) === text) continue;
    const permissions = plain(stat ?? ROOT, stat?.mode ?? 0o644);
    nodes.add({
      type: "file",
      path,
      about,
      edits: "discard",
      permissions,
      content: Buffer.from(withDenied(text, names), "latin1"),
    });
  }
}
