import { statSync } from "node:fs";
import { basename } from "node:path";
import * as z from "zod/mini";
import { readText } from "../documents/text";
import { type Fault, label, refuse, refuseAny } from "../model/faults";
import { parse } from "../model/parse";

const [text, count] = [z.string(), z.int().check(z.minimum(0))];
const host = z.object({
  name: z.optional(text),
  status: count,
  faults: z.array(z.object({ construct: text, field: text, problem: text, fix: text })),
  notices: z._default(z.array(text), []),
  proof: z.optional(
    z.object({
      violations: count,
      accounts: z.array(z.object({ name: text, kind: text, allowed: count, denied: count, violations: count })),
      findings: z.array(
        z.object({ who: text, path: text, access: text, expected: text, seen: text, declaration: text }),
      ),
    }),
  ),
});
const heading = z.object({
  version: z.literal(1),
  command: z.enum(["verify", "apply"]),
  hosts: z.optional(z.unknown()),
});
const fleet = z.object({ hosts: z.array(host) });

export type HostProof = z.output<typeof host>;

export interface ProofFile {
  readonly name: string;
  /** The proof itself holds no time. */
  readonly saved: Date;
  readonly hosts: readonly HostProof[];
}

/** What `verify --json` printed, of one host or of an inventory. */
export function readProof(file: string): ProofFile {
  const construct = label("Proof", file);
  const stop = (problem: string): never =>
    refuse({ construct, field: "file", problem, fix: "save what `horizon-iac verify --json` prints" });
  const content = readText(construct, file);
  let value: unknown;
  try {
    value = JSON.parse(content);
  } catch {
    stop("is not JSON");
  }
  const top = heading.safeParse(value).data ?? stop("is not the result of a verify that ran");
  const faults: Fault[] = [];
  const hosts =
    top.hosts === undefined
      ? [parse(host, value, construct, faults) ?? []].flat()
      : parse(fleet, value, construct, faults)?.hosts;
  refuseAny(faults);
  return { name: basename(file), saved: statSync(file).mtime, hosts: hosts ?? [] };
}
