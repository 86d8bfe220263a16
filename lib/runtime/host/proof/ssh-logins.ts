import { groupBy } from "../../../core/collections";
import { isBug } from "../../../core/faults";
import type { Finding, ProofPart, Untried } from "../../../core/report";
import type { DesiredHost, HostBrain } from "../../../targets/host/desired/types";
import type { Actor } from "../../../targets/host/proof/actors";
import {
  type Account,
  accountMatchKey,
  inGroup,
  matchesPattern,
  parseCriteria,
  sampleConnections,
  SOME_CONNECTION,
} from "../../../targets/host/proof/sshd-match";
import { NO_PASSWORD, ONLY_OUR_KEYS } from "../../../targets/host/render/logins";
import type { Facts } from "../../../targets/host/state/facts";
import { HOST } from "../../../targets/paths";
import { sleep } from "../../linux/programs";
import { askSshd, installedSshd, listeningSshd, type Sshd, type SshdAnswer, unreadFile } from "../../linux/sshd";

interface Subject extends Account {
  readonly brain: HostBrain;
}

const MOST_CONNECTIONS = 256;
/** A reload is a signal, so the apply's own may not be over yet. */
const RELOAD_MILLISECONDS = 3000;
const FIX = `put "Include ${HOST.sshd.replace(/[^/]*$/, "*.conf")}" and our file in it before every Match, apply, and reload sshd`;

/** Asks sshd whether it refuses each brain, or takes only its declared keys, from wherever the login comes. */
export function checkSshLogins(desired: DesiredHost, actors: readonly Actor[], groups: Facts["groups"]): ProofPart {
  const names = groupBy([...groups.values()], ({ gid }) => gid);
  const brains = new Map(desired.brains.map((brain) => [brain.name, brain]));
  const subjects = actors.flatMap(({ name, gid, groups: others }): Subject[] => {
    const brain = brains.get(name);
    const held = [gid, ...others].map((one) => names.get(one)?.[0]?.name ?? one);
    return brain ? [{ name, brain, groups: held }] : [];
  });
  const findings = new Map<string, Finding>();
  const untried: Untried[] = [];
  const listening = listeningSshd();
  // In a container, an sshd that is installed but not running will never start.
  for (const sshd of listening.length > 0 || desired.context.facts.image ? listening : installedSshd()) {
    try {
      for (const finding of findOpenLogins(sshd, subjects))
        if (!findings.has(finding.who)) findings.set(finding.who, finding);
    } catch (error) {
      if (isBug(error)) throw error;
      untried.push({ who: "all brains", what: "logins through sshd", why: (error as Error).message });
    }
  }
  return { findings: [...findings.values()], untried };
}

function* findOpenLogins(sshd: Sshd, subjects: readonly Subject[]): Iterable<Finding> {
  const answers = new Map<string, SshdAnswer>();
  const ask = (...login: string[]): SshdAnswer => {
    const answer = answers.get(login.join()) ?? askSshd(sshd, [...SOME_CONNECTION, ...login]);
    answers.set(login.join(), answer);
    return answer;
  };
  if (!subjects[0]) return;
  const first = ask(`user=${subjects[0].name}`);
  const criteria = parseCriteria(first.matchLines.filter((line) => line !== undefined));
  const connections = sampleConnections(criteria, MOST_CONNECTIONS);
  for (const alike of groupBy(subjects, (subject) => accountMatchKey(subject, criteria)).values()) {
    for (const connection of connections) {
      const { settings } = ask(`user=${alike[0]?.name}`, ...connection);
      for (const subject of alike) {
        const { name, about, model } = subject.brain;
        const seen = refuses(settings, subject) ? undefined : otherWayIn(settings, subject.brain);
        if (seen === undefined) continue;
        yield {
          who: name,
          path: first.files[0] ?? "",
          access: "ssh login",
          expected: model.sshKeys.length > 0 ? "only with its sshKeys" : "denied",
          seen: `${seen}${connection.length > 0 ? ` for ${connection.join(",")}` : ""}. Fix: ${FIX}`,
          declaration: about,
        };
      }
    }
  }
  if (first.matchLines.includes(undefined)) throw new Error("a Match line is too long for sshd to show; split it");
  const deadline = Date.now() + RELOAD_MILLISECONDS;
  for (let file; (file = unreadFile(sshd, first)); sleep(20)) {
    if (Date.now() > deadline) throw new Error(`${file} has changed since sshd read it; reload sshd`);
  }
}

/** A pattern with a host refuses the account only from there, and may allow it from anywhere. */
function refuses(settings: SshdAnswer["settings"], account: Account): boolean {
  const list = (key: string): readonly string[] => settings.get(key) ?? [];
  const leavesOut = (key: string, isMet: (pattern: string) => boolean): boolean =>
    settings.has(key) && !list(key).some(isMet);
  const isPlain = !list("denygroups").some((pattern) => pattern.startsWith("!"));
  const hasUnnamedGroup = account.groups.some((group) => typeof group === "number");
  return (
    list("denyusers").some((pattern) => matchesPattern(account.name, pattern)) ||
    (isPlain && list("denygroups").some((pattern) => inGroup(account, pattern))) ||
    leavesOut("allowusers", (pattern) => matchesPattern(account.name, pattern.replace(/@[^@]*$/, ""))) ||
    leavesOut("allowgroups", (pattern) => hasUnnamedGroup || inGroup(account, pattern))
  );
}

function otherWayIn(settings: SshdAnswer["settings"], { name, model, record }: HostBrain): string | undefined {
  if (model.sshKeys.length === 0) return "allowed";
  // A local account's password is locked.
  const wanted = Object.entries({ ...ONLY_OUR_KEYS, ...(record.directory && NO_PASSWORD) });
  const different = wanted.flatMap(([key, value]) => {
    const [seen = value] = settings.get(key.toLowerCase()) ?? [];
    return seen.replace("%u", name) === value.replace("%u", name) ? [] : [`${key} ${seen}`];
  });
  return different.length > 0 ? `allowed with ${different.join(", ")}` : undefined;
}
