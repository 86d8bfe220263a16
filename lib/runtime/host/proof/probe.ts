import { hostname } from "node:os";
import type { Proof } from "../../../core/report";
import type { Probe } from "../../../targets/access/permissions";
import { inherited } from "../../linux/programs";
import { rawOf } from "../../linux/raw-paths";
import { launchProber, type ProbeBatch, type Result, runProber } from "./prober";

/** Errors that the kernel only gives once it has allowed the access. */
const PAST_THE_CHECK = ["ENOTSUP", "EOPNOTSUPP", "ENOSPC", "EDQUOT", "ETXTBSY", "EAGAIN", "EWOULDBLOCK", "ENXIO"];
const REFUSALS = ["EACCES", "EPERM", "EROFS"];
const ABSENCES = ["ENOENT", "ENOTDIR", "ELOOP", "EISDIR"];
const LETTERS = { read: "r", write: "w", append: "p", own: "o", enter: "e", replace: "x", unshare: "u" } as const;

/** An object where the probe could not tell. */
export type Outcome = "allowed" | "denied" | "missing" | { readonly why: string };

export interface FileProbe extends Probe {
  /** Tries this open inode, whatever has become of its name and however deep it lies. */
  readonly descriptor?: number;
}

/** For each account, the outcome of each probe. None changes anything, even where it is allowed. */
export function tryAccesses(
  batches: readonly { actor?: ProbeBatch["actor"]; probes: readonly FileProbe[] }[],
): Outcome[][] {
  const passed = new Map<number, number>();
  const encode = (probe: FileProbe): string => {
    const { folder, access, descriptor } = probe;
    if (descriptor === undefined) return encodeByName(probe);
    if (!passed.has(descriptor)) passed.set(descriptor, passed.size);
    const link = inherited(passed.get(descriptor) ?? 0);
    return folder && access !== "read" ? `${letterOf(probe)}${link}/.` : (access === "read" ? "l" : "m") + link;
  };
  const recorded = batches.map(({ actor, probes }) => ({ actor, records: probes.map(encode) }));
  return runProber(recorded, [...passed.keys()]).map((results, batch) =>
    results.map((result, index) => interpret(result, batches[batch]?.probes[index]?.access)),
  );
}

/** The same from inside a sandbox, which `launch` puts around a command line. */
export async function tryInside(probes: readonly Probe[], launch: (argv: string[]) => string[]): Promise<Outcome[]> {
  const results = await launchProber(probes.map(encodeByName), launch);
  return results.map((result, index) => interpret(result, probes[index]?.access));
}

const letterOf = ({ folder, access }: Probe): string => (folder && access === "write" ? "t" : LETTERS[access]);

const encodeByName = (probe: Probe): string =>
  (probe.allowed ? letterOf(probe).toUpperCase() : letterOf(probe)) + rawOf(probe.path);

function interpret({ failure }: Result, access: Probe["access"] | undefined): Outcome {
  if (failure === undefined) return "allowed";
  // A mount point is busy.
  if (REFUSALS.includes(failure) || (access === "replace" && failure === "EBUSY")) return "denied";
  // rmdir checks the right to remove a name before it notices that this one is a file.
  if (PAST_THE_CHECK.includes(failure) || (access === "replace" && ["ENOTDIR", "ENOTEMPTY"].includes(failure)))
    return "allowed";
  return ABSENCES.includes(failure) ? "missing" : { why: failure };
}

/** When and where a proof was made, and of what. */
export function proofOrigin(declaration: string | undefined): Pick<Proof, "time" | "host" | "declaration"> {
  return { time: new Date().toISOString(), host: hostname(), declaration };
}
