import { existsSync, readFileSync, realpathSync } from "node:fs";
import { unique } from "../../../core/collections";
import type { ProofPart, Finding, Untried } from "../../../core/report";
import type { DesiredHost } from "../../../targets/host/desired/types";
import type { Actor } from "../../../targets/host/proof/actors";
import type { Facts } from "../../../targets/host/state/facts";
import { attempt, type Outcome } from "../../linux/programs";

interface Sudoers {
  readonly User_Specs?: { User_List: { username?: string; userid?: number; usergroup?: string; usergid?: number }[] }[];
}

/** A host may have both the original sudo and sudo-rs, and a brain can run either. */
const PROGRAMS = ["/usr/bin/sudo", "/usr/local/bin/sudo", "/bin/sudo", "/usr/bin/sudo.ws", "/usr/bin/sudo-rs"];
/** sudo-rs reads this one, if it exists, in place of `/etc/sudoers`. */
const RS_SUDOERS = "/etc/sudoers-rs";

/** Asks sudo what each brain may run. */
export function checkSudo(desired: DesiredHost, brains: readonly Actor[], groups: Facts["groups"]): ProofPart {
  const programs = unique(PROGRAMS.filter((path) => existsSync(path)).map((path) => realpathSync(path)));
  const findings: Finding[] = [];
  const untried: Untried[] = [];
  for (const { name } of programs.length > 0 ? suspects(brains, groups) : []) {
    const answers = programs.map((program) => ({ program, ...list(program, name) }));
    const seen = answers.map(commandsOf).find((commands) => commands !== undefined);
    const silent = answers.find((answer) => !saysNothingIsAllowed(answer));
    if (seen !== undefined) {
      const declaration = desired.brains.find((brain) => brain.name === name)?.about ?? "";
      findings.push({ who: name, path: "/etc/sudoers", access: "sudo", expected: "denied", seen, declaration });
    } else if (silent) {
      const why = `\`${silent.program} -l -U ${name}\` gave no answer (${silent.stderr}); make it work for root`;
      untried.push({ who: name, what: "sudo", why: why.replace(/\s+/g, " ") });
    }
  }
  return { findings, untried };
}

function list(program: string, user: string): Outcome {
  return attempt([program, "-n", "-l", "-U", user], { timeout: 60_000 });
}

function commandsOf({ stdout }: Outcome): string | undefined {
  const [, commands] = stdout.toString().split(/may run the following commands.*\n/);
  return commands?.trim().replace(/\s*\n\s*/g, "; ");
}

function saysNothingIsAllowed({ program, stdout, stderr }: Outcome & { program: string }): boolean {
  if (stdout.includes("is not allowed to run sudo")) return true;
  // Some versions of sudo-rs say this of an account with no rights, and others of a root that may not ask.
  return stderr.includes("not allowed to execute 'list'") && /\(ALL\b[^;]*\bALL(;|$)/.test(rightsOfRoot(program));
}

const ofRoot = new Map<string, string>();

function rightsOfRoot(program: string): string {
  if (!ofRoot.has(program)) ofRoot.set(program, commandsOf(list(program, "root")) ?? "");
  return ofRoot.get(program) ?? "";
}

/** Asking sudo takes a process for each brain, so it is only asked about those that a rule could mean. */
function suspects(brains: readonly Actor[], groups: Facts["groups"]): readonly Actor[] {
  const nsswitch = existsSync("/etc/nsswitch.conf") ? readFileSync("/etc/nsswitch.conf", "utf8") : "";
  const { status, stdout } = attempt(["cvtsudoers", "--output-format=json", "--expand-aliases", "/etc/sudoers"]);
  if (status !== 0 || existsSync(RS_SUDOERS) || /^sudoers:.*\b(ldap|sss)\b/m.test(nsswitch)) return brains;

  const subjects = (JSON.parse(stdout.toString()) as Sudoers).User_Specs?.flatMap((spec) => spec.User_List) ?? [];
  // A group that is not local may be one of a directory's, which only a directory's account can be in.
  const localGids = new Set([...groups.values()].filter(({ local }) => local).map(({ gid }) => gid));
  return brains.filter(({ name, uid, gid, groups: others }) =>
    subjects.some(({ username, userid, usergroup, usergid }) => {
      const gids = [gid, ...others];
      if (username !== undefined) return username === "ALL" || username.toLowerCase() === name;
      if (userid !== undefined) return userid === uid;
      if (usergid !== undefined) return gids.includes(usergid);
      if (usergroup === undefined) return true;
      const group = groups.get(usergroup) ?? groups.get(usergroup.toLowerCase());
      return group ? gids.includes(group.gid) : gids.some((one) => !localGids.has(one));
    }),
  );
}
