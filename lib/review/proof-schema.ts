import * as z from "zod/mini";

const [text, count] = [z.string(), z.int().check(z.minimum(0))];
export const hostProof = z.object({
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

export type HostProof = z.output<typeof hostProof>;

export interface ProofFile {
  readonly name: string;
  /** The proof itself holds no time. */
  readonly saved: Date;
  readonly hosts: readonly HostProof[];
}
