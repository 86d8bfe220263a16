import * as z from "zod/mini";

const token = z.string().check(z.regex(/^[\w.:-]{1,80}$/));

/** The brain writes this, so nothing but short tokens and numbers is taken from it. */
export const progress = z.object({
  run: z.nullable(token),
  sessions: z.int(),
  goalsDone: z.int(),
  goals: z.int(),
  gate: z.nullable(z.object({ id: token, trigger: token })),
});
export type Progress = z.output<typeof progress>;
