import ms from "ms";

/** Reads `20m` or `1h 30m`. NaN for anything else, a bare number too. */
export function secondsOf(duration: string): number {
  const parts = duration.trim().split(/(?<=[a-z])\s*(?=\d)/i);
  const each = parts.map((part) => (/^\d.*[a-z]$/i.test(part) ? (ms(part as ms.StringValue) ?? NaN) : NaN));
  return Math.round(each.reduce((sum, one) => sum + one, 0) / 1000);
}
