import { type Finding, type Proof, type ProofPart, type Untried, withVerdict } from "../../core/report";

const MOST_LISTED = 500;

/** The outcome of a probe, or why it has none. */
export type Seen = string | { readonly why: string };

interface Attempt {
  readonly path: string | Buffer;
  readonly access: string;
  readonly allowed: boolean;
}

/** Adds up a proof, as its parts come in. */
export class Tally {
  private readonly accounts: Map<string, Proof["accounts"][number]>;
  private readonly findings: Finding[] = [];
  private readonly untried: Untried[] = [];
  private violations = 0;

  constructor(actors: readonly { name: string; kind: string }[]) {
    this.accounts = new Map(
      actors.map(({ name, kind }) => [name, { name, kind, allowed: 0, denied: 0, violations: 0 }]),
    );
  }

  /** A missing path counts as denied. `cause` names the construct or rule behind the expectation. True for a violation. */
  count(who: string, attempt: Attempt, seen: Seen, cause: () => string): boolean {
    const isDenied = !attempt.allowed && seen === "missing";
    const before = this.violations;
    this.compare(who, attempt, attempt.allowed ? "allowed" : "denied", isDenied ? "denied" : seen, cause);
    return this.violations > before;
  }

  compare(who: string, { path, access, allowed }: Attempt, expected: string, seen: Seen, cause: () => string): void {
    if (typeof seen === "object") return this.couldNotTry(who, `${access} ${path.toString()}`, seen.why);
    const account = this.accounts.get(who);
    if (account) account[allowed ? "allowed" : "denied"]++;
    if (seen !== expected)
      this.violate(who, () => ({ who, path: path.toString(), access, expected, seen, declaration: cause() }));
  }

  add({ findings = [], untried = [] }: Partial<ProofPart>): void {
    for (const finding of findings) this.violate(finding.who, () => finding);
    for (const { who, what, why } of untried) this.couldNotTry(who, what, why);
  }

  couldNotTry(who: string, what: string, why: string): void {
    if (this.untried.length < MOST_LISTED) this.untried.push({ who, what, why });
  }

  get isFull(): boolean {
    return this.findings.length >= MOST_LISTED;
  }

  proof(origin: Pick<Proof, "time" | "host" | "declaration">): Proof {
    const { violations, findings, untried } = this;
    return withVerdict({ ...origin, accounts: [...this.accounts.values()], violations, findings, untried });
  }

  private violate(who: string, finding: () => Finding): void {
    const account = this.accounts.get(who);
    if (account) account.violations++;
    this.violations++;
    if (!this.isFull) this.findings.push(finding());
  }
}
