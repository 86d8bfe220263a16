import { groupBy } from "../model/collections";
import { formatFault } from "../model/faults";
import { badge, markup, type Markup, tableOf } from "./markup";
import type { HostProof, ProofFile } from "./proof-schema";
import { counted, listed } from "./wording";

const sum = (numbers: readonly number[]): number => numbers.reduce((total, one) => total + one, 0);
const probesOf = (accounts: readonly { allowed: number; denied: number }[]): number =>
  sum(accounts.map(({ allowed, denied }) => allowed + denied));
const isComplete = ({ proof, faults }: HostProof): boolean => proof !== undefined && faults.length === 0;

export interface Verdict {
  readonly tone: "good" | "bad" | "warn";
  readonly title: string;
  readonly detail: string;
}

/** A proof beside the brains that it should cover. */
export class ProofView {
  private readonly tallies;
  private readonly findings;
  private readonly untried: string[];
  private readonly strangers: string[];

  constructor(
    private readonly file: ProofFile | undefined,
    brains: readonly string[],
  ) {
    const proofs = file?.hosts.flatMap(({ proof }) => proof ?? []) ?? [];
    this.tallies = groupBy(
      proofs.flatMap(({ accounts }) => accounts),
      ({ name }) => name,
    );
    this.findings = groupBy(
      proofs.flatMap(({ findings }) => findings),
      ({ who }) => who,
    );
    const declared = new Set(brains);
    this.untried = brains.filter((name) => !this.tallies.has(name));
    this.strangers = [...this.tallies].flatMap(([name, [{ kind }]]) =>
      kind === "brain" && !declared.has(name) ? name : [],
    );
  }

  verdict(): Verdict {
    if (!this.file)
      return {
        tone: "warn",
        title: "Not proved",
        detail: "This page shows what is declared. Give the output of verify --json as --proof.",
      };
    const { hosts, name, saved } = this.file;
    const violations = sum(hosts.map(({ proof }) => proof?.violations ?? 0));
    const failed = hosts.filter((host) => !isComplete(host)).length;
    const gaps = [
      ...(failed > 0 ? [`${counted(failed, "host")} gave no complete proof.`] : []),
      ...(this.untried.length > 0 ? [`Not tried: ${listed(this.untried, 5)}.`] : []),
      ...(this.strangers.length > 0 ? [`On a host, but not declared: ${listed(this.strangers, 5)}.`] : []),
    ];
    const probes = counted(probesOf([...this.tallies.values()].flat()), "probe");
    const time = `${saved.toISOString().slice(0, 16).replace("T", " ")} UTC`;
    const detail = [`${probes} on ${counted(hosts.length, "host")}, from ${name}, saved ${time}.`, ...gaps].join(" ");
    if (violations > 0) return { tone: "bad", title: `Not isolated: ${counted(violations, "violation")}`, detail };
    return gaps.length > 0 || hosts.length === 0
      ? { tone: "warn", title: "Partly proved", detail }
      : { tone: "good", title: "Isolated", detail };
  }

  ofAccount(name: string): Markup {
    const tallies = this.tallies.get(name) ?? [];
    // Some findings, such as a stale declaration, are in no account's tally.
    const violations = Math.max(sum(tallies.map((one) => one.violations)), this.findings.get(name)?.length ?? 0);
    if (violations > 0) return badge("bad", counted(violations, "violation"));
    return tallies.length > 0
      ? badge("good", `${probesOf(tallies).toLocaleString("en")} passed`)
      : badge("plain", "not tried");
  }

  section(): Markup | undefined {
    if (!this.file) return undefined;
    const hosts = this.file.hosts.map((host) => {
      const { name = "the host", proof, faults, notices } = host;
      const clean = isComplete(host) ? badge("good", "isolated") : badge("warn", "incomplete");
      return [
        name,
        proof?.violations ? badge("bad", counted(proof.violations, "violation")) : clean,
        proof?.accounts.length ?? 0,
        probesOf(proof?.accounts ?? []).toLocaleString("en"),
        [...faults.map(formatFault), ...notices].map((line) => markup`<div>${line}</div>`),
      ];
    });
    const findings = this.file.hosts.flatMap(({ name = "the host", proof }) =>
      (proof?.findings ?? []).map(({ who, access, path, expected, seen, declaration }) => {
        return [name, who, access, markup`<code>${path}</code>`, expected, badge("bad", seen), declaration];
      }),
    );
    const unlisted = sum(this.file.hosts.map(({ proof }) => proof?.violations ?? 0)) - findings.length;
    return markup`${tableOf(["Host", "Result", "Accounts", "Probes", "Remarks"], hosts, "The proof names no host.")}
${findings.length > 0 && markup`<h3>Violations</h3>${tableOf(["Host", "Who", "Access", "Path", "Expected", "Seen", "Declared by"], findings, "")}`}
${unlisted > 0 && markup`<p>The proof counts ${unlisted} more than it lists.</p>`}`;
  }
}
