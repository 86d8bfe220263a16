/** Something that the user must change, with where it is and how to change it. */
export interface Fault {
  /** Such as `Brain "code_review"`. */
  readonly construct: string;
  readonly field: string;
  readonly problem: string;
  readonly fix: string;
  /** `FILE:LINE:COLUMN`, where it comes from YAML, JSON or CSV. */
  readonly place?: string;
}

/** A fault as a parser sees it, before it is known whose field that was. */
export type Flaw = Pick<Fault, "problem" | "fix">;

export function formatFault({ construct, field, problem, fix, place }: Fault): string {
  return `${place === undefined ? "" : `${place}: `}${construct}, ${field}: ${problem}. Fix: ${fix}.`;
}

/** A failure that the user can mend. It is shown without a stack trace. */
export class HorizonError extends Error {
  override readonly name = "HorizonError";
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    const lines = faults.map(formatFault);
    super(lines.length === 1 ? lines[0] : [`${lines.length} problems:`, ...lines].join("\n  - "));
    this.faults = faults;
  }
}

/** Goes by name, because a declaration file may load its own copy of this package. */
export function isHorizonError(error: unknown): error is HorizonError {
  return error instanceof Error && error.name === "HorizonError";
}

export function refuse(fault: Fault): never {
  throw new HorizonError([fault]);
}

export function refuseAny(faults: readonly Fault[]): void {
  if (faults.length > 0) throw new HorizonError(faults);
}

/** Runs `work`. If it fails, the faults found before it are reported too. */
export function alongWith<T>(faults: readonly Fault[], work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw isHorizonError(error) ? new HorizonError([...faults, ...error.faults]) : error;
  }
}

/** Runs `work`. If it fails, `locate` gives its faults their places. */
export function withPlaces<T>(locate: (fault: Fault) => Fault, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw isHorizonError(error) ? new HorizonError(error.faults.map(locate)) : error;
  }
}

const LONGEST_QUOTE = 200;

/** A user's text inside a message: on one line, and short. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}

export function label(kind: string, id: string): string {
  return `${kind} ${quoted(id)}`;
}

export function grantLabel(brain: string, id: string): string {
  return `${label("ProjectGrant", id)} of ${label("Brain", brain)}`;
}

export function podLabel(brain: string): string {
  return `BrainPod of ${label("Brain", brain)}`;
}

export function jobLabel(brain: string, id: string): string {
  return `${label("BrainJob", id)} of ${label("Brain", brain)}`;
}

export function taskLabel(brain: string, id: string): string {
  return `${label("LongTask", id)} of ${label("Brain", brain)}`;
}

/** For a job of the model, which may be a long task. */
export function workLabel(brain: string, { name, task }: { name: string; task?: object }): string {
  return (task ? taskLabel : jobLabel)(brain, name);
}

/** `owner` is the label of a project or a brain. */
export function teamLabel(id: string, owner?: string): string {
  return `${label("AgentTeam", id)}${owner === undefined ? "" : ` of ${owner}`}`;
}

export function apiLabel(brain: string, id: string): string {
  return `${label("ApiGrant", id)} of ${label("Brain", brain)}`;
}
